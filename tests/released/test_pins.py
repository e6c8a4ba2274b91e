"""A note's pin in a fleet that has the first release."""

from tests.released.test_fleet import join, pytestmark, release, tree  # noqa: F401


def test_a_pin_leaves_it_undisturbed_and_holds_once_it_is_upgraded(world, release, tree):  # noqa: F811
    a, b = join(world, "a", tree, False), join(world, "b", release, False)
    a.write(f"{a.project()}/db.md", "Port 80\n")
    note = f"{b.project()}/db.md"
    world.sync()
    a.run("pin", "db", cwd="code/api")
    assert "!" not in b.sync() and not b.pending() and b.read(note) == "Port 80\n"
    b.append(note, "and 81\n")
    world.sync()
    b.install(tree)
    b.sync()
    assert [row["pinned"] for device in (a, b) for row in device.json("list", cwd="code/api")] == [True, True]
