"""The docs' links and references resolve, and their examples run."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import ROOT, run_pi_bundle

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def read_code_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"))


def read_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in read_anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_each_security_claim_names_a_test_that_exists():
    cited = re.findall(r"`(tests/\S+)::(\w+)`", (ROOT / "SECURITY.md").read_text("utf-8"))
    assert cited
    assert [name for file, name in cited if f"\ndef {name}(" not in (ROOT / file).read_text("utf-8")] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = [
        line for block in read_code_blocks("README.md", "sh") for line in block.splitlines() if "pytest" in line
    ]
    assert command in (ROOT / ".ci" / "run").read_text("utf-8")


@pytest.mark.skipif(not shutil.which("jq") or os.name != "posix", reason="needs jq and a POSIX shell")
def test_ci_recipe_accepts_only_bundle_with_matching_digest(tmp_path):
    (recipe,) = [block for block in read_code_blocks("docs/format.md", "sh") if "$BODY" in block]

    def collect_issue_body(name):
        return json.loads(run_pi_bundle("collect", "--json", "-o", name, cwd=tmp_path).stdout)["issue"]["body"]

    def run_recipe(body):
        env = {"BODY": body, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run(["sh", "-c", recipe], env=env, cwd=tmp_path, capture_output=True, text=True)

    assert run_recipe(collect_issue_body("bundle.zip")).returncode == 0
    swapped = run_recipe(collect_issue_body("other.zip"))
    assert (swapped.returncode, "another bundle" in swapped.stdout) == (1, True)
    assert run_recipe("No digest here.").returncode == 1
