"""Skills, servers and models that are named after the user, their employer or their client."""

import pytest

from tests.leaks.machine import COMPANY, Machine
from tests.support.environment import format_canary_skill


def collect_with_names_containing(machine, word):
    """Collect `word` inside the names of a public package, where only the user's identity is redacted."""
    machine.install_package("pi-kit", {f"skills/{word}-deploy/SKILL.md": format_canary_skill(f"{word}-deploy")})
    machine.install_package("pi-tools", {f"extensions/{word}Db.ts": ""})
    return machine.collect_output(describe=f"only at {word}.")


def make_gateway_files(url):
    return {".pi/agent/models.json": {"providers": {"gateway": {"baseUrl": url}}}}


@pytest.mark.parametrize(
    "files",
    [
        {".gitconfig": f"[user]\nname = Ada {COMPANY.title()}\n"},
        {".gitconfig": f"[user]\nemail = a.{COMPANY}@gmail.com\n"},
        {".gitconfig": f"[user]\nemail = 4711+{COMPANY}@users.noreply.github.com\n"},
        {".gitconfig": f"[user]\nemail = ada@{COMPANY}.co.uk\n"},
        {"work/.git/config": f'[remote "origin"]\nurl = git@github.com:{COMPANY}-labs/shop.git\n'},
        {
            "work/cider/.git": "gitdir: ../../main/.git/worktrees/cider\n",
            "main/.git/worktrees/cider/commondir": "../..\n",
            "main/.git/config": f'[remote "origin"]\nurl = git@github.com:{COMPANY}/shop.git\n',
        },
        {"work/cider/package.json": {"name": f"@{COMPANY}/shop"}},
        make_gateway_files(f"https://{COMPANY}-prod.openai.azure.com/openai/v1"),
        make_gateway_files(f"https://llm.{COMPANY}.internal/v1"),
        make_gateway_files(f"https://llm.corp.{COMPANY}.com/v1"),
    ],
    ids=lambda files: str(files)[-50:],
)
def test_redacts_identity_word_from_every_name(machine, files):
    output = collect_with_names_containing(machine.write_files(files), COMPANY)
    assert COMPANY not in output.lower()
    assert [preserved for preserved in ("]-deploy", "]Db", "only at [") if preserved not in output] == []


@pytest.mark.parametrize(
    "location",
    [{"user": f"ada.{COMPANY}"}, {"project": f"{COMPANY}-bank/shop"}, {"project": f"OneDrive - {COMPANY}/a/shop"}],
)
def test_redacts_words_from_username_and_parent_directories(tmp_path, location):
    assert COMPANY not in collect_with_names_containing(Machine(tmp_path, **location), COMPANY).lower()


@pytest.mark.parametrize(
    ("files", "word"),
    [
        ({".gitconfig": "[user]\nname = Will Long\n"}, "long"),
        ({".gitconfig": "[user]\nname = Allen Tan\n"}, "challenge"),
        ({".gitconfig": "[user]\nemail = ada@icloud.com\n"}, "icloud"),
        (make_gateway_files("https://api.hedgerow.ai/v1"), "hedgerow"),
        (make_gateway_files("https://grafana.corp.internal/v1"), "grafana"),
    ],
)
def test_preserves_dictionary_words_and_public_services(machine, files, word):
    assert f'"{word}-deploy"' in collect_with_names_containing(machine.write_files(files), word)


@pytest.mark.parametrize(
    ("branch", "is_preserved"),
    [("feature/buy-the-bank", False), ("OPS-12-close-the-office", False), ("pdf-tools", True), ("gpt-5-mini", True)],
)
def test_redacts_descriptive_branch_name(machine, branch, is_preserved):
    output = machine.write_files({"work/.git/HEAD": f"ref: refs/heads/{branch}\n"}).collect_output(
        describe=f"on {branch} only"
    )
    assert (branch in output) == is_preserved
