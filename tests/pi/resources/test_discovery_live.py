"""Differential tests of resource discovery against Pi's SDK."""

import os
import random
from contextlib import suppress

import pytest

from bundler.pi.config.files import read_config
from bundler.pi.config.trust import resolve_project_trust
from tests.support.trees import FACTORY, DiscoveryOracle, ResourceTree, SymlinkTarget, format_skill

SEEDS = int(os.environ.get("PI_BUNDLE_TEST_TREES", "40"))


@pytest.fixture(scope="module")
def oracle(live_pi, tmp_path_factory):
    instance = DiscoveryOracle(live_pi, tmp_path_factory.mktemp("oracle"))
    yield instance
    instance.close()


@pytest.fixture
def tree(oracle, tmp_path):
    return ResourceTree(tmp_path, oracle.version)


def test_matches_pi_on_precedence_symlinks_and_fifos(oracle, tree):
    for base in (tree.cwd / ".pi", tree.cwd / ".agents", tree.root / "repo/.agents", tree.agent, tree.home / ".agents"):
        tree.add_files(base, {"skills/same/SKILL.md": format_skill("same"), "skills/loose.md": format_skill("loose")})
    tree.add_files(
        tree.root, {".agents/skills/above/SKILL.md": format_skill("above"), "far/SKILL.md": format_skill("far")}
    )
    links = {"a-loop": ".", "far": str(tree.root / "far"), "again": "far", "gone": "nowhere", "self": "self"}
    tree.add_files(tree.agent / "skills", {name: SymlinkTarget(target) for name, target in links.items()})
    tree.add_files(tree.agent, {"skills/pipe/inner/SKILL.md": format_skill("inner"), "extensions/a.ts": FACTORY})
    os.mkfifo(tree.agent / "skills/pipe/SKILL.md")
    os.mkfifo(tree.agent / "extensions/pipe.ts")
    assert (
        oracle.assert_same_discovery(tree)
        == oracle.assert_same_discovery(tree, trusted=False)
        == {"same", "loose", "far", "inner"}
    )


@pytest.mark.parametrize(("encoding", "loaded"), [("utf-8-sig", {"c"}), ("utf-16", {"a", "b", "c"})])
def test_matches_pi_on_windows_encoded_ignore_files(oracle, tree, encoding, loaded):
    tree.add_files(tree.agent, {f"skills/{name}/SKILL.md": format_skill(name) for name in "abc"})
    tree.add_files(tree.agent, {"skills/.gitignore": "a\r\n\r\nB/ \r\n".encode(encoding)})
    assert oracle.assert_same_discovery(tree) == loaded


FRONT_MATTER = [
    *("description: a: b", "description: a:", "description: a #b: c", "description: http://a:1/b", "description: no"),
    *("description: 12", "description: 1.2.3", "description: 2024-01-01", "description: true", "description: ~"),
    *("description: ''", "description: ' '", 'description: "a: b"', 'description: "a" b', "description: 'it''s'"),
    *('description: "a\\qb"', 'description: "a\\/b"', "description: >\n  a: b\n  c", "description: |-\n  a"),
    *("description:\n  a\n  b", "description: a\n  b: c", "description: a\nb", 'description: "a\nb"', "description: >"),
    *('description: "a\n  b"', "description: [a]", "description: [a] b", "description: {a: b}", "description:\n- a"),
    *("description: `a`", "description: @a", "description: *a", "description: %a", "description: - a", "description:a"),
    *("description: &a b\nx: *a", "description: !x a", "description: !!str 1", "description: 中文：好", "- a", "a"),
    *("description: a\ndescription: b", "description: a\nm:\n  k: 1\n  k: 2", "description: a\nm:\n\tk: 1"),
    *("description:\ta", "description: a\tb", "description: a\x1b[0m", "description: a\u2028b", "Description: a"),
    *("# c\n\ndescription: a", "  description: a", "description : a", '"description": a', "description: a\n...\nb: c"),
    *("description: a\nhint: [a] [b]", "description: a\nhint: <a> [b]", "description: a\nt: [\n  a,\n  b\n]"),
    *("description: a\nt: [a,\nb]", "description: a\nt: {{a}}", "description: a\nname: 12", "description: a\nname:"),
    *("description: a\nname: [x]", "description: a\nname: false", "description: a\nname: 0", "description: ? a"),
    *("description: \u3000", "description: 😀", "description: a\nt: Bash(git add:*), Read", "description: a\nt: *.md"),
    *('description: "\\ud83d\\ude00"', "description: a\nt: [a:b, c?d]", "description: |\n\ta", "description: |a"),
]
FILES = [
    *(f"---\n{text}\n---\nBody".encode() for text in FRONT_MATTER),
    *(b"", b"---", b"---\n---", b"---\ndescription: a", b"\n---\ndescription: a\n---", b"--- \ndescription: a\n----"),
    *(b"---\r\ndescription: a\r\n---\r\n", b"---\rdescription: a\r---", b"---\ndescription: \xe9\n---"),
    *("---\ndescription: a\n---".encode(encoding) for encoding in ("utf-8-sig", "utf-16")),
    b"---yaml\ndescription: a\n---",
]


def test_matches_pi_on_front_matter(oracle, tree):
    tree.add_files(tree.agent, {f"skills/n{number}/SKILL.md": data for number, data in enumerate(FILES)})
    by_pi = {name for name, _ in oracle.query_pi(tree)["skills"]}
    actual = {skill.name for skill in tree.discover_resources()[1] if skill.problem is None}
    assert [FILES[int(name[1:])] for name in actual ^ by_pi] == []
    assert 20 < len(actual) < len(FILES) - 20


@pytest.mark.parametrize(
    ("source", "directory"),
    [
        ("git:github.com/o/r", "git/github.com/o/r"),
        ("git:github.com/o/r.git@v1", "git/github.com/o/r"),
        ("git:o/r", "git/github.com/o/r"),
        ("git:github:o/r#main", "git/github.com/o/r"),
        ("git:git@github.com:o/r.git@feature/x", "git/github.com/o/r"),
        ("https://www.github.com/o/r/", "git/github.com/o/r"),
        ("https://github.com/o/r/tree/main/sub", "git/github.com/o/r"),
        ("git:git://github.com/o/r", "git/github.com/o/r"),
        ("https://gitlab.com/o/sub/r.git#v2", "git/gitlab.com/o/sub/r"),
        ("ssh://git@Git.Example.test:2222/o/sub/r@v1", "git/Git.Example.test/o/sub/r"),
        ("https://me:pw@Git.Example.test:8443/o/r.git", "git/git.example.test/o/r"),
        ("git:git@example.test:o/r", "git/example.test/o/r"),
        ("git:example.test/o/r@v1", "git/example.test/o/r"),
        ("git:localhost/o/r", "git/localhost/o/r"),
        ("npm:@s/p@^1.2.0", "npm/node_modules/@s/p"),
        ("npm:p@latest", "npm/node_modules/p"),
        ("npm:p@v1.4.0", "npm/node_modules/p"),
        ("npm:p@>=1 <2 || 3.x", "npm/node_modules/p"),
        ("~/.pi/agent/mine", "mine"),
        (" ./mine ", "mine"),
    ],
)
def test_matches_pi_on_package_source_syntax(oracle, tree, source, directory):
    tree.add_files(tree.agent, {"settings.json": {"packages": [source]}})
    tree.add_files(
        tree.agent / directory, {"package.json": {"version": "1.4.0"}, "skills/x/SKILL.md": format_skill("x")}
    )
    assert oracle.assert_same_discovery(tree) == {"x"}


@pytest.mark.parametrize("stored", [{}, {"app": True}, {".": False}, {".": True, "app": None}, {".": True, "app": 1}])
@pytest.mark.parametrize("file", ["AGENTS.md", ".pi/SYSTEM.md", ".pi/mcp.json", "../../.agents/skills/x"])
def test_matches_pi_on_trust(oracle, tree, stored, file):
    tree.add_files(
        tree.agent, {"trust.json": {str(tree.root / "repo" / name): value for name, value in stored.items()}}
    )
    tree.add_files(tree.cwd, {file: "{}"})
    pi, actual = oracle.query_pi(tree), resolve_project_trust(tree.layout, read_config(tree.layout))
    assert bool(actual.gated) == pi["needsTrust"]
    if pi["needsTrust"]:
        assert ("unreadable" if actual.reason == "store-unreadable" else actual.trusted) == pi["decision"]


NAMES = ["a", "b", "C", "d e", "技能", ".dot", "node_modules"]
IGNORES = [
    "a",
    "a/",
    "/b",
    "c",
    "*",
    "!a",
    "!a/",
    "*.md",
    "!SKILL.md",
    "*.ts",
    "b/**",
    "**/a",
    "a/*",
    "#a",
    "!*/",
    "[ab]",
]
PATTERNS = [
    *("!a", "!*.ts", "!**/b", "!{k}/*", "!{k}/**", "*", "{k}/a*", "!?", "!{{a,b}}*", "!~/**/a", "!./{k}/a", "![ab].js"),
    *("+{k}/a", "-{k}/a", "-./{k}/b/SKILL.md", "+{k}/a.ts", "-{k}/b.js", "-{k}/a/index.ts", "!@(a|C)"),
]


def generate_random_directory(rng, kind):
    files = {}
    for _ in range(rng.randint(0, 7)):
        directory = "".join(
            f"{name}/" for name in rng.choices(NAMES, [4, 4, 2, 1, 1, 1, 1], k=rng.choice([0, 1, 1, 1, 2]))
        )
        if rng.random() < 0.2:
            files[directory + rng.choice([".gitignore", ".ignore"])] = "\r\n".join(rng.sample(IGNORES, 3))
        elif kind == "skills":
            text = rng.choice([format_skill(f"s{rng.randrange(25)}")] * 5 + ["---\ndescription: x\n---", "# Notes"])
            files[directory + rng.choice(["SKILL.md"] * (5 if directory else 1) + ["skill.md", "a.md", "b.md"])] = text
        elif rng.random() < 0.15:
            files[directory + "package.json"] = {"pi": {"extensions": rng.sample(["a.ts", "./b.js", "a", "no.ts"], 2)}}
        else:
            files[directory + rng.choice(["a.ts", "b.js", "a.ts", "c.mjs", "index.ts", "index.js"])] = FACTORY
    return {f"{kind}/{name}": content for name, content in files.items()}


def generate_random_lists(rng, plain):
    """Return random `skills` and `extensions` arrays for a settings file, manifest or filter."""
    kinds = [kind for kind in ("skills", "extensions") if rng.random() < 0.6]
    return {k: [entry.format(k=k) for entry in rng.sample(plain * 4 + PATTERNS, rng.randint(0, 3))] for k in kinds}


def generate_random_tree(rng, tree):
    packages = {"npm:p@1.x": "npm/node_modules/p", "git:github.com/o/r": "git/github.com/o/r", "./mine": "mine"}
    bases = [tree.home / ".agents", tree.cwd / ".agents", tree.root / "repo/.agents"]
    for base in (tree.agent, tree.cwd / ".pi"):
        bases += [base, base / "more", *(base / directory for directory in packages.values())]
        entries = []
        for source in rng.choices(list(packages), k=rng.randint(0, 3)):
            filtered = {
                "source": source,
                "autoload": rng.random() < 0.7,
                **generate_random_lists(rng, ["a", "{k}/a.ts"]),
            }
            entries.append(rng.choice([source, filtered]))
        settings = generate_random_lists(
            rng, ["more/{k}", "{k}/a", "more/{k}/a.ts", "~/.agents/{k}", "mine/{k}", "none"]
        )
        tree.add_files(base, {"settings.json": {"packages": entries, **settings}})
        for directory in packages.values():
            manifest = {"pi": generate_random_lists(rng, ["./{k}", "{k}/*", "{k}/a", "{k}/**/*.ts"])}
            version = {"version": rng.choice(["1.4.0", "1.4.0", "2.0.0"])}
            tree.add_files(base / directory, {"package.json": {**version, **rng.choice([manifest, {}])}})
    for base in bases:
        tree.add_files(
            base, {**generate_random_directory(rng, "skills"), **generate_random_directory(rng, "extensions")}
        )
    for kind in ("skills", "extensions"):
        with suppress(OSError):
            tree.add_files(
                tree.agent / kind, {"link": SymlinkTarget(rng.choice(bases[:3] + bases[4:]) / kind / rng.choice("ab"))}
            )


@pytest.mark.parametrize("seed", range(SEEDS))
def test_matches_pi_on_random_trees(oracle, tree, seed):
    generate_random_tree(random.Random(seed), tree)
    oracle.assert_same_discovery(tree, trusted=True)
    oracle.assert_same_discovery(tree, trusted=False)
