from tests.terminal import CTRL_C, converse
from tests.trust.helpers import RULES
from tests.world import fake_token


def test_review_releases_only_what_a_person_releases_and_remembers_what_is_kept(world):
    a, b = world.devices("ab")
    example, real, undecided = fake_token(), fake_token(), fake_token()
    a.write(RULES, f"A_TOKEN={example}\nB_TOKEN={real}\nC_TOKEN={undecided}\n")
    a.setup()
    for flags in ((), ("--yes",), ("--json",)):
        said = a.run("secrets", "review", *flags, stdin="r\nr\nr\n")
        assert "B_TOKEN={{secret:" in said and real not in said
    assert "Nothing was released" in converse(a, ["secrets", "review", "--yes"], [])[1]
    assert example.encode() not in world.everything()
    code, said = converse(a, ["secrets", "review"], [("[q]uit?", each) for each in ("s", "r", "", "l")])
    assert code == 0 and "2 of 3" in said and example in said and real not in said
    b.setup()
    assert example in b.read(RULES) and b.read(RULES).count("{{secret:") == 2
    assert [row["name"][:7] for row in a.json("secrets", "review")["secrets"]] == ["C_TOKEN"]
    assert len(a.json("secrets", "review", "--again")["secrets"]) == 2


def test_quitting_a_review_keeps_its_answers_and_ctrl_c_drops_them(world):
    a, b = world.devices("ab")
    tokens = [fake_token() for _ in range(4)]
    a.write(RULES, "".join(f"{name}_TOKEN={each}\n" for name, each in zip("ABCD", tokens, strict=True)))
    a.setup()
    b.setup()

    def review(*answers):
        code, said = converse(a, ["secrets", "review"], [("[q]uit?", each) for each in answers])
        assert "Traceback" not in said
        world.sync()
        left = [row["name"][0] for row in a.json("secrets", "review")["secrets"]]
        published = [each for each in tokens if each.encode() in world.everything()]
        assert published == [each for each in tokens if each in b.read(RULES)]
        return code, "".join(left), published

    assert review("r", "k", CTRL_C) == (130, "ABCD", [])
    assert review("r", "what?", "k", "q") == (0, "CD", tokens[:1])


def test_warnings_are_one_line_a_skill(world):
    a, b = world.devices("ab")
    folder = a.skill("deploy", f"token: {fake_token()}\n")
    for number in range(4):
        a.write(f"{folder}/step{number}.sh", f"A{number}_TOKEN={fake_token()}\nB_TOKEN={fake_token()}\n")
    assert "9 secrets, in skill deploy\n" in a.setup()
    joined = b.setup(providers="claude-code,codex")
    for said in (joined, b.run("status"), b.process("doctor").stdout):
        (line,) = [line for line in said.splitlines() if "lacks" in line]
        assert "skill deploy" in line and "9 secrets" in line
