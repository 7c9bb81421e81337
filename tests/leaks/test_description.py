"""Redaction of the errors, paths, links and names in `--describe` and `--repro`."""

import json
import re
import subprocess
import sys

import pytest

from tests.leaks.machine import COMPANY
from tests.support.cli import ROOT
from tests.support.environment import format_canary_skill


def collect_description(machine, text, **fields):
    return json.JSONDecoder().raw_decode(machine.collect_output(describe=text, **fields))[0]["report"]["description"]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (f"open '{{home}}/{COMPANY} case/plan.md' failed", "open '[home-1]/[dir-1]/[file-1].md' failed"),
        (f"at f ({{cwd}}/{COMPANY}/main.ts:3:7)", "at f ([project-1]/[dir-1]/main.ts:3:7)"),
        (f"in ~/{COMPANY}/src.", "in ~/[dir-1]/src."),
        (f"on /mnt/{COMPANY}/a.log too", "on /mnt/[dir-1]/[file-1].log too"),
        (f"D:\\{COMPANY}\\a.js fails", "D:/[dir-1]/a.js fails"),
        (f"via http://llm.{COMPANY}.internal:4000/{COMPANY}/v1.", "via http://[host-1]:4000/[path-1]."),
        (f"via http://10.1.2.3/{COMPANY}?team=a", "via http://[ip-1]/[path-1]"),
        (f"ping db.{COMPANY}.corp", "ping [host-1]"),
    ],
)
def test_redacts_paths_and_hosts(machine, typed, expected):
    assert collect_description(machine, typed.format(home=machine.home, cwd=machine.cwd)) == expected


@pytest.mark.parametrize(
    "typed",
    [
        "Put it in ~/.pi/agent/extensions/guard.ts, type /reload and read src/a.ts",
        "pi -e ./guard.ts, then /skill:pdf-tools on ./a.txt and/or /compact",
        "POST /v1/chat/completions at http://localhost:11434/v1 or http://host.docker.internal:8080/v1",
        "See https://github.com/earendil-works/pi/issues/1#issuecomment-2, .env.local and settings.local.json",
        "/usr/lib/node_modules/kit/dist/index.js:1:2",
        f"Since {'0a1b2c3d4e' * 4}, request req_{'0a1b2c3d' * 4} fails in createAgentSessionRuntime2",
    ],
)
def test_preserves_reproduction_steps(machine, typed):
    assert collect_description(machine, typed) == typed


@pytest.mark.parametrize("key", ["3f9a0c7e" * 4, "k7q2m9x4w1z8" * 2, "K7Q2M9X4W1" * 2])
def test_redacts_unknown_unlabelled_key(machine, key):
    assert collect_description(machine, f"I tried {key} too") == "I tried [secret-1] too"


def test_redacts_hidden_phrase_overlapping_path(machine):
    assert COMPANY not in collect_description(machine, f"in /srv/a/Project {COMPANY} only", hide=[f"Project {COMPANY}"])


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("It hangs. Anika Oyelaran sees it too (cc @aoyel).", "It hangs. [name-1] sees it too (cc @[user-1])."),
        ("Mark said it is fine. Will this be fixed?", "[name-1] said it is fine. Will this be fixed?"),
        ("sarah and zdenek get it too", "[name-1] and [name-2] get it too"),
        ("Only in the Tarvelo repo, for Project Falcon.", "Only in the [name-1] repo, for Project [name-2]."),
        ("Tarvelo is where it breaks", "[name-1] is where it breaks"),
        ("it breaks in the tarvelo repo", "it breaks in the [name-1] repo"),
        ("Die Sitzung hängt bei Frau Oberleitner und Jürgen.", "Die Sitzung hängt bei Frau [name-1] und [name-2]."),
        ("Сессия зависает у Марины. Кузнецов тоже видел.", "Сессия зависает у [name-1]. [name-2] тоже видел."),
        ("会话卡住了，同事陈嘉伟也遇到了", "会话卡住了，同事[name-1]也遇到了"),
        ("高橋さんの環境でも同様に止まります", "[name-1]さんの環境でも同様に止まります"),
        ("김민수님도 같은 문제가 있습니다", "[name-1]님도 같은 문제가 있습니다"),
        ("it fails at acme, for Blue Harbor", "it fails at [name-1], for [name-2] [name-3]"),
        ("Das ist nur auf Müllers Rechner so", "Das ist nur auf [name-1] Rechner so"),
        ("edit fails on clients/tarvelo/layoffs.md", "edit fails on clients/[name-1]/[name-2].md"),
        ("We use it at Target, for the Vector acquisition", "We use it at [name-1], for the [name-2] acquisition"),
        ("Only in the Beacon and Anchor repos", "Only in the [name-1] and [name-2] repos"),
        ("A demo for Chain Link, codename thunder", "A demo for [name-1] [name-2], codename [name-3]"),
        ("Our company is Stripe. Will gets it too.", "Our company is [name-1]. [name-2] gets it too."),
        ("mark said that our client ALPHA sees it", "[name-1] said that our client [name-2] sees it"),
        ("在星澜的仓库里运行就会卡住", "在[name-1]的仓库里运行就会卡住"),
        ("部署到北辰以后扩展加载失败", "部署到[name-1]以后扩展加载失败"),
        ("鼎盛那边也能复现，两家客户都遇到了", "[name-1]那边也能复现，两家客户都遇到了"),
        ("我在字节跳动上班，代理配置不生效", "我在[name-1]上班，代理配置不生效"),
        ("computeKickback() throws, see PAY-77", "[name-1]() throws, see [name-2]"),
    ],
)
def test_redacts_names_of_people_and_companies(machine, typed, expected):
    assert renumber_aliases(collect_description(machine, typed)) == expected


def renumber_aliases(text):
    """Number the `name` aliases in reading order, since the detectors run in several passes."""
    numbers = {}
    return re.sub(r"\[name-\d+\]", lambda alias: f"[name-{numbers.setdefault(alias[0], len(numbers) + 1)}]", text)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("see tarvelo.atlassian.net/browse/PAY-77.", "see [host-1]/[path-1]."),
        ("see https://docs.google.com/document/d/abc/edit", "see https://[host-1]/[path-1]"),
        ("see https://github.com/tarvelo/core/pull/4", "see https://github.com/[path-1]"),
        ("see https://claude.ai/share/k7q2m9x4", "see https://claude.ai/share/[path-1]"),
        ("at http://localhost:3000/api?team=tarvelo", "at http://localhost:3000/api?[query-1]"),
    ],
)
def test_redacts_links_that_may_be_private(machine, typed, expected):
    assert collect_description(machine, typed) == expected


@pytest.mark.parametrize(
    "typed",
    [
        "Since yesterday Pi freezes on my MacBook Pro in Ghostty with Claude Max. Honestly, Ctrl+C doesn't help.",
        "429 Too Many Requests, then TypeError: Cannot read properties of undefined (reading 'foo') and ECONNRESET",
        "The extention is flaky. Resizing helps. Using qwen3-coder:30b via llama.cpp, 200k tokens, v1.12.0",
        "Nach der Komprimierung hängt die Sitzung, und das Fenster bleibt leer. Die Sitzungsdatei ist defekt.",
        "После сжатия сессия зависает. Расширение падает, модель не отвечает.",
        "重启之后模型返回空，工具调用失败，高亮失效，终端卡死。",
        "在公司的网络里使用代理，模型返回超时，日志里没有报错，同事的电脑上也一样",
        "壓縮之後會話就卡住了，終端機沒有反應",
        "The Read tool fails at Startup, the Footer is blank, and neither Page Up nor Word Wrap works on Node 26",
        "Mark the file as read, and it prints Internal Server Error in Visual Studio Code",
        "圧縮の後にセッションが止まります。皆さんも同様ですか。",
        "Después de compactar, la sesión se cuelga. Ocurre siempre.",
    ],
)
def test_preserves_account_without_names(machine, typed):
    assert collect_description(machine, typed) == typed


def test_private_name_has_same_alias_in_description_and_resources(machine):
    machine.write_files({".pi/agent/skills/orchard-lawsuit/SKILL.md": format_canary_skill("orchard-lawsuit")})
    bundle = machine.prepare_bundle(describe="orchard-lawsuit is ignored").bundle
    assert bundle.report.description == f"{bundle.resources.skills[0].name} is ignored" == "[name-1] is ignored"


def test_redacts_proper_names_that_reproduction_repeats_from_prompt(machine):
    machine.log.add_user_message(prompt := "Summarize why Tarvelo closes the Dresden plant")
    reproduction = machine.prepare_bundle(repro=f"Ask: {prompt}").bundle.report.reproduction
    assert reproduction == "Ask: Summarize why [name-1] closes the [name-2] plant"


@pytest.mark.parametrize(
    ("typed", "expected_modules"),
    [
        ("It stops after 3 calls on 1.12.0, since 2026-12-01 10:02:03, at 1796119200000 ms (128000 tokens)", []),
        ("Call 030 23125678", ["presidio_analyzer"]),
    ],
)
def test_imports_detectors_only_for_a_candidate(tmp_path, typed, expected_modules):
    script = """
import pathlib, sys
from tests.leaks.machine import Machine
assert Machine(pathlib.Path(sys.argv[1])).prepare_bundle(describe=sys.argv[2]).bundle.report.description
print(*{"presidio_analyzer", "faker", "spellchecker", "rjieba"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path, typed], cwd=ROOT, text=True)
    assert output.split() == expected_modules
