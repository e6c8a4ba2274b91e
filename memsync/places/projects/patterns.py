"""The patterns by which `keep_local` and a space's claim name projects."""

import os
from fnmatch import fnmatchcase

from memsync.git import checkout as git
from memsync.home import Home


def matches_project(home: Home, pattern: str, *names: str) -> bool:
    path = home.environment.expand(pattern)
    real = os.path.realpath(path) if os.path.isabs(path) else path
    forms = {form.rstrip("/").lower() for form in (pattern, git.normalise_url(pattern), path, real)}
    forms |= {form.replace("[", "[[]") for form in forms}  # a folder may have brackets in its name
    # `api` is a name at any depth, and `employer/*` an owner on any host or a folder anywhere in the home.
    ends = {f"*/{form}" for form in forms if not os.path.isabs(path)}
    ends |= {f"{end}/*" for end in ends if end.count("/") > 1}
    forms |= {f"{form}/*" for form in forms}
    tried = [(name, form) for name in names for form in forms]
    tried += [(home.paths.show(name).replace(os.sep, "/"), end) for name in names for end in ends]
    return any(fnmatchcase(name.lower(), form) for name, form in tried)
