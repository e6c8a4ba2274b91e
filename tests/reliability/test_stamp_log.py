"""Our own write must not hide another program's from the next run."""

from memsync.system.stamp_log import StampLog
from memsync.system.stamps import stamp_of, wait_a_tick


def test_only_a_folder_that_was_at_rest_is_vouched_for(tmp_path):
    for was_at_rest in (True, False):
        folder = tmp_path / str(was_at_rest)
        folder.mkdir()
        wait_a_tick()
        watch = StampLog()
        watch.note(str(folder), stamp_of(str(folder)) if was_at_rest else "", "notes")
        if not was_at_rest:
            (folder / "agent.md").write_text("unseen\n")
        watch.expect(str(folder / "ours.md"), b"ours\n", "notes")
        (folder / "ours.md").write_bytes(b"ours\n")
        assert bool(watch.settle() and watch.taken[str(folder)]) == was_at_rest
