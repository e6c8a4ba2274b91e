"""The files that cloud drives, editors and merge tools leave among a person's own."""

import os
import re
from collections.abc import Collection
from functools import lru_cache

from memsync.system.writes import open_without_waiting

# Dropbox says "conflicted copy" in its user's language, and then the date.
_IN_CONFLICT = "confli[ct]|konflikt|конфл[иі]кт|競合|問題のある|충돌|冲突|衝突"
_A_COPY = "[ck][oó]pi|копи|копі|コピー|사본|副本|複本"
_DATE = r"\d{4}-\d\d-\d\d"
_WINDOWS = "(?:DESKTOP-[A-Z0-9]{7}|LAPTOP-[A-Z0-9]{7,8})"  # as it names a computer
_CONFLICT = "|".join(
    (
        r"\.sync-conflict-\d{8}-\d{6}(?:-\w+)?",  # Syncthing
        r" \([^()/]*(?i:conflict(?:ed|ing) copy)[^()/]*\)",  # Dropbox, Nextcloud
        r" \([^()/]*(?i:(?:case|selective sync|whitespace|encoding) conflict)[^()/]*\)",
        rf" \((?i:(?=[^()/]*(?:{_IN_CONFLICT}))(?=[^()/]*(?:{_A_COPY})))[^()/]*{_DATE}[^()/]*\)",
        rf" \(SFConflict [^()/]*{_DATE}[^()/]*\)",  # Seafile
        rf" \(# (?:Edit conflict|Name clash) {_DATE} \w+ #\)",  # Proton Drive
        r" [(\[]conflicted(?: \d+)?[)\]]",  # pCloud
        r"_[^_/]+_[A-Z][a-z]{2}-\d\d-\d{4,6}-\d{4}_[A-Za-z]*Conflict(?:_\d+)?",  # Synology Drive
        r"(?:\.conflict\d+|\.\.path[12])(?=(?:\.\w+)?$)",  # rclone bisync
        r"_conflict-\d{8}-\d{6}",  # ownCloud, early Nextcloud
        r" ?\[Conflict(?: \d+)?\]",  # Google Drive
        rf"-(?=[A-Z]+-[A-Z]*\d){_WINDOWS}(?:-\d+)?(?=[./]|$)",  # OneDrive; without a digit it may be a word
    )
)
# The real file is in the cloud, or on its way here.
_STAND_IN = r"\.(.+)\.icloud|(?:\.syncthing\.|~syncthing~)(.+)\.tmp|\.(.+)\.~[0-9a-f]+"
_LEFTOVER = "|".join(
    (
        r"\.st(?:folder|versions|ignore)|\.dropbox(?:\.attr|\.cache)?|\.tmp\.drive(?:up|down)load",
        r"\._?sync_\w+\.db.*|\.(?:next|own)cloudsync\.log|\._.+|[Dd]esktop\.ini|Icon\r|@eaDir",
        r"\.#.+|#.+#|~\$.+|\.~lock\..+|.+~|\..+\.sw[a-p]|.+___jb_(?:tmp|old)___|\.goutputstream-\w+",
        r".+\.(?:orig|rej|crswap|crdownload)|.+\.\w+\.(?:bak|tmp(?:\.\d+)*)",
        r".+[._](?:BACKUP|BASE|LOCAL|REMOTE)[._]\d{3,}(?:\.\w+)?",  # git mergetool
    )
)
# iCloud, Google Drive, Resilio and OneDrive name a copy like this, and so do people.
_COMPUTER = r"(?:[\w’'-]+[’']s? )?[\w’'-]*?(?:MacBook|iMac|Mac[ -](?:mini|Studio|Pro)|PC)[\w’'() -]*"  # noqa: RUF001
_PERHAPS_A_COPY = rf"(?<=.)(?=(?: [2-9]| \([1-9]\)|\.Conflict\d*|-{_COMPUTER}|-{_WINDOWS})(\.\w+)?$)"
_DRIVES = r"[\\/](?:Mobile Documents|CloudStorage|iCloud ?Drive|OneDrive[^\\/]*|(?:Google|My) Drive)[\\/]"
_HEAD_BYTES = 1 << 16


@lru_cache(4096)  # each folder's name is asked about for every file in it
def is_by_name(name: str) -> bool:
    return bool(re.search(_CONFLICT, name) or re.fullmatch(f"{_STAND_IN}|{_LEFTOVER}", name))


def stands_in_for(name: str) -> str:
    found = re.fullmatch(_STAND_IN, name)
    return "".join(found.groups("")) if found else ""


def is_in_the_cloud(path: str) -> bool:
    folder, name = os.path.split(path)
    return os.path.lexists(os.path.join(folder, f".{name}.icloud"))


def conflict_copy_of(name: str) -> str:
    original = re.sub(_CONFLICT, "", name)
    return original if original != name else ""


def numbered_copy_of(path: str, beside: Collection[str]) -> str:
    """The name does not tell, so the original must be beside it, and look like it."""
    folder, name = os.path.split(path)
    for stem, ending in _as_a_copy(name):
        if stem + ending not in beside or f"{stem} 1{ending}" in beside:
            continue
        if re.search(_DRIVES, os.path.realpath(path)):
            return stem + ending
        # A drive counts up from 2, so a lone `python 3` is a person's.
        is_lone = re.match(" [3-9]", name[len(stem) :]) and f"{stem} 2{ending}" not in beside
        if not is_lone and _resembles(path, os.path.join(folder, stem + ending)):
            return stem + ending
    return ""


@lru_cache(4096)
def _as_a_copy(name: str) -> list[tuple[str, str]]:
    """The stem and the ending of each name of which it could be a copy."""
    return [(name[: found.start()], found[1] or "") for found in re.finditer(_PERHAPS_A_COPY, name)]


def _resembles(one: str, other: str) -> bool:
    try:
        if os.path.isdir(one):
            files = [name for name in os.listdir(one) if os.path.isfile(os.path.join(one, name))]
            alike = sum(_resembles(os.path.join(one, name), os.path.join(other, name)) for name in files)
            return 2 * alike >= len(files) > 0
        fewer, more = sorted(map(_words, (one, other)), key=len)
    except OSError:
        return False
    return fewer == more or 3 * len(fewer & more) >= 2 * len(fewer) > 0


def _words(path: str) -> set[bytes]:
    with open(path, "rb", buffering=0, opener=open_without_waiting) as file:
        return set(re.findall(rb"[\w\x80-\xff]+", file.read(_HEAD_BYTES) or b""))
