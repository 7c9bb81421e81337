from types import SimpleNamespace

from bundler.privacy.review import list_preserved_names
from tests.leaks.machine import Machine
from tests.support.bundles import make_bundle
from tests.support.environment import format_canary_skill


def test_omits_names_that_pi_or_pi_bundle_chose():
    paths = ["builtin:mcp", "<inline:llama.cpp>", "extensions/pi-bundle/index.js", "extensions/guard.ts"]
    dialog = {"kind": "dialog", "name": "confirm", "started": 1, "duration_ms": 1, "idle_ms": 1}
    bundle = make_bundle(recorder={"extensions": [{"path": path} for path in paths], "pending": [dialog]})
    policy = SimpleNamespace(preserved=[*paths[:2], "pi-bundle", "confirm", "guard.ts"])
    assert list_preserved_names(bundle, bundle.to_json().encode(), SimpleNamespace(policy=policy)) == ["guard.ts"]


def test_lists_own_frames_but_not_node_objects_or_unused_skills(tmp_path):
    machine = Machine(tmp_path).write_files({".pi/agent/skills/pdf-tools/SKILL.md": format_canary_skill("pdf-tools")})
    stack = f"""Error: failed
    at runTask ({machine.cwd}/worker.ts:1:2)
    at Server.emit (node:events:1:2)
    at process.processTicksAndRejections (node:internal/process/task_queues:1:2)
"""
    prepared = machine.prepare_bundle(stderr=stack.encode(), exit_code=1)
    names = list_preserved_names(prepared.bundle, prepared.document, prepared.context.scrubber)
    assert names == ["runTask", "worker.ts"]
