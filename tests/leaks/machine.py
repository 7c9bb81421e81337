"""A scratch home directory, project and session, and the output that `collect` produces for them."""

from bundler.options import CollectOptions
from bundler.pipeline import prepare_bundle
from tests.support.environment import write_file
from tests.support.sessions import SessionLog

COMPANY = "quillfern"


def assert_complete(bundle):
    """Fail if a section or field is missing, since an absent output would pass any leak test."""
    assert [name for name, section in bundle if getattr(section, "status", None) == "failed"] == []
    assert bundle.timeline.events
    assert bundle.privacy.dropped_by_gate == 0


class Machine:
    def __init__(self, root, user="wren", project="work/cider", **environ):
        self.root, self.home = root, root / "home" / user
        self.cwd = self.home / project
        self.cwd.mkdir(parents=True, exist_ok=True)
        self.environ = {"HOME": str(self.home), "USERPROFILE": str(self.home), "USER": user, **environ}
        self.packages = []
        self.log = SessionLog(self.cwd)
        self.log.add_user_message()

    def write_files(self, files):
        for name, content in files.items():
            write_file(self.home / name, content)
        return self

    def install_package(self, name, files=None, **manifest):
        """Install the npm package `name` with `files`. It is public unless `manifest` says otherwise."""
        manifest = {"name": name, "version": "1.0.0", "license": "MIT", **manifest}
        return self.add_package(f"npm:{name}", f"npm/node_modules/{name}", {"package.json": manifest, **(files or {})})

    def add_package(self, source, directory, files):
        self.packages.append(source)
        self.write_files({f".pi/agent/{directory}/{path}": content for path, content in files.items()})
        return self.write_files({".pi/agent/settings.json": {"packages": self.packages}})

    def add_model_reply(self, provider, model, api="openai-completions"):
        self.log.add_reply()["message"].update(provider=provider, model=model, api=api)
        return self

    def prepare_bundle(self, **fields):
        session = self.log.write_file(self.root / "session.jsonl")
        options = CollectOptions(**{"cwd": self.cwd, "environ": self.environ, "session": session, **fields})
        prepared = prepare_bundle(options)
        assert_complete(prepared.bundle)
        return prepared

    def collect_output(self, **fields):
        prepared = self.prepare_bundle(**fields)
        return prepared.bundle.to_json() + prepared.summary
