"""Handing a session off: read it, check whose it is, mask it, seal it and push it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from memsync.agents.transcripts import TOOL, Step
from memsync.errors import MemsyncError, UnreadableError, cause
from memsync.exchange.gate import secrets_in_name
from memsync.git import checkout as git
from memsync.git.side import Pushed, SideRefs
from memsync.handoff import content, digest, finding, ledger, names
from memsync.handoff.content import About, Handoff
from memsync.handoff.conversation import Conversation, mapped
from memsync.handoff.finding import Found
from memsync.handoff.masking import Masking, context
from memsync.handoff.names import Name
from memsync.handoff.reach import Reach
from memsync.handoff.tending import is_withheld
from memsync.handoff.work_tree import Folders, standing
from memsync.home import Home
from memsync.memory.capture.excerpts import cut
from memsync.memory.here import Here
from memsync.places.projects import Checkout
from memsync.places.projects.newcomers import UNREAD, Newcomers
from memsync.places.projects.ownership import is_own_place
from memsync.store.store import Store, opened
from memsync.system.crypto import derived
from memsync.system.environment import is_within
from memsync.trust import membership, shares
from memsync.trust.encryption import seal_of
from memsync.trust.remote import Remote

_GOAL = 4_000
_LISTED = 100  # files, or commits


class Sent(NamedTuple):
    handoff: Handoff
    readers: list[str]  # the other devices' names


@contextmanager
def _of_every_space(home: Home, store: Store) -> Iterator[list[Store]]:
    """This space's store, and then the others'. An agent reads files whatever space they are in."""
    with ExitStack() as stack:
        names = (name for name in home.spaces.configs if name != home.spaces.own)
        homes = (Home.load(home.environment.in_space(name), home.paths.of(name)) for name in names)
        yield [store, *(stack.enter_context(opened(each)) for each in homes if each.config.remote)]


def _check(home: Home, remote: Remote, found: Found) -> Checkout:
    membership.require_trusted(remote, "hand off a session")
    seal_of(remote)
    if not (checkout := Here(home, remote.store, found.opening.folders[0]).checkout):
        raise MemsyncError(
            "that session is in no project; a project is a git checkout, or has had `memsync init`"
        )
    if checkout.foreign or not is_own_place(home, found.transcript.path, checkout.space):
        raise MemsyncError("that session belongs to another space; see `memsync spaces`")
    if checkout.kept:
        raise MemsyncError(f"{checkout.id} is kept on this device, and so are its sessions")
    if secrets_in_name(remote.store, checkout.id):
        raise MemsyncError("that session stays on this device: its project's name looks like a secret")
    if remote.store.state.get(UNREAD) and checkout.id in Newcomers(remote.store).waiting:
        raise MemsyncError(
            f"{checkout.id} waits until your devices' claims reach this one; see `memsync status`"
        )
    return checkout


def _read(home: Home, stores: list[Store], found: Found) -> tuple[Conversation, list[str]]:
    """With the other checkouts that it tells of."""
    reach, shown = Reach(home, stores, found.opening.folders[0]), home.paths.show(found.transcript.path)
    try:
        conversation = Conversation(found.transcript, found.agent.injected, reach.called)
    except (OSError, UnreadableError) as error:
        raise MemsyncError(f"{shown} cannot be read: {cause(error)}") from None
    if all(step.role == TOOL for step in conversation.steps()) and not conversation.is_cut:
        raise MemsyncError(f"{shown} holds no conversation that memsync can read")
    for path in [*conversation.session.folders, *conversation.session.files]:
        reach.add(path)
    return conversation, list(reach.roots)


def _masked(
    home: Home, masking: Masking, found: Found, read: Conversation, tree: git.Tree
) -> tuple[About, list[Step]]:
    steps, session = read.steps(), read.session
    masking.learn(
        [session.goal, *(text for step in read.earlier + steps for text in (step.text, context(step)))]
    )
    neutral = Folders(home, found.agent, tree).neutral

    def safe(text: str) -> str:
        return neutral(masking.text(text))

    def shown(path: str) -> str:
        return os.path.relpath(path, tree.root).replace(os.sep, "/") if is_within(path, tree.root) else path

    steps = [masking.step(step) for step in steps]
    steps = [step._replace(text=neutral(step.text), given=mapped(step.given, neutral)) for step in steps]
    branch, commit, uncommitted = standing(home, tree)
    about = About(found.agent.id, session.id, branch=safe(branch), commit=commit, uncommitted=uncommitted)
    about.folder, about.goal = safe(shown(session.folders[0])), cut(safe(session.goal), _GOAL)
    about.files = [safe(shown(path)) for path in list(session.files)[-_LISTED:]]
    about.commits = [safe(each) for made in session.commits.values() for each in made][-_LISTED:]
    about.earlier = [digest.line(step._replace(text=safe(step.text))) for step in read.earlier]
    about.is_cut, about.masked, about.skipped = read.is_cut, len(masking.names), read.skipped
    return about, [step for step in steps if step.text.strip()]


def send(
    home: Home, store: Store, found: Found, *, is_auto: bool = False, interactive: bool = False
) -> Sent | None:
    """None if that was left to `handoff.auto`, and nothing has been added since it last sent."""
    remote = Remote(home.config, store)
    checkout = _check(home, remote, found)
    with _of_every_space(home, store) as stores:
        conversation, roots = _read(home, stores, found)
        masking = Masking(stores)
    if root := is_withheld(home, store, roots, is_own=False):
        where = f"{home.paths.show(root)}, which is kept on this device or is another space's"
        raise MemsyncError(f"that session worked in {where}, so it stays here")
    tree = checkout.trees[0]
    about, steps = _masked(home, masking, found, conversation, tree)
    about.project, about.is_auto = checkout.id, is_auto
    subject = f"project {checkout.id}" if is_auto else f"session {about.agent} {about.session}"
    short = derived(store.device.key.seed, f"handoff of {subject}").hex()[:8]
    name = Name(store.now, names.era(remote), store.device.id, short, names.tag(remote, short, checkout.id))
    blobs = content.sealed(remote, handoff := Handoff(name, about, steps))
    if not _push(home, remote, name, blobs, [tree.root, *roots], is_auto=is_auto, interactive=interactive):
        return None
    readers = (each for each in shares.readers(remote) if each != store.device.id and each in store.folders)
    return Sent(handoff, sorted({store.device_name(each) for each in readers}))


def _push(
    home: Home,
    remote: Remote,
    name: Name,
    blobs: list[bytes],
    roots: list[str],
    *,
    is_auto: bool,
    interactive: bool,
) -> bool:
    def replaces(other: str) -> bool:
        return bool((old := Name.parse(other)) and (old.device, old.id) == (name.device, name.id))

    summed = hashlib.sha256(b"".join(blobs[1:])).hexdigest()
    with ledger.changing(home.paths) as known:
        last = known.sent.get(name.id, {})
        if is_auto and last.get("digest") == summed and last["name"] in remote.side_refs:
            return False
        with opened(home) as now:  # reading a long transcript takes a while
            if home.config.withholds_otherwise() or names.era(Remote(home.config, now)) != name.era:
                raise MemsyncError("a purge or a change of the config came meanwhile; run it again")
        with closing(SideRefs(remote.url, remote.cache, home.environment, interactive)) as refs:
            pushed = refs.put(
                str(name), blobs, replaces, Pushed(last.get("commit", ""), last.get("blobs", []))
            )
        known.sent[name.id] = pushed._asdict() | {"name": str(name), "digest": summed, "roots": roots}
    return True


def after_turn(home: Home, folder: str) -> Sent | None:
    """For `handoff.auto`. A project that may not leave, or that nobody has heard of yet, is passed over."""
    with opened(home) as store:
        checkout = Here(home, store, folder).checkout
        if not checkout or checkout.kept or checkout.id in Newcomers(store).waiting:
            return None
        found = next(finding.of_project(home, store, home.agents.enabled, checkout), None)
        return found and send(home, store, found, is_auto=True)
