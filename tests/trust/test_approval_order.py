def test_a_change_waits_for_the_held_one_that_it_builds_on(world):
    a, b, c = world.devices("abc")
    skill = f"{a.skill('deploy')}/SKILL.md"
    a.setup()
    for device in (b, c):
        device.setup(trusted=False)
    c.run("devices", "trust", b.id, "--yes")
    for device in (b, c):
        device.sync()
        device.append(skill, f"- from {device.name}\n")
        device.sync()
    for name in "cbc":
        (held,) = [each for each in a.pending() if f"changed on {name}," in each["summary"]]
        a.run("approve", held["id"], "--yes")
    assert a.read(skill).endswith("- from b\n- from c\n") and a.pending() == []
