"""The offline evidence that a package is published."""

import pytest

from tests.leaks.machine import Machine

MIT_TEXT = "Permission is hereby granted, free of charge, to any person"
DEFAULT_REGISTRY = ".".join(["registry", "npmjs", "org"])
LOGIN = {".npmrc": f"//{DEFAULT_REGISTRY}/:_authToken=${{NPM_TOKEN}}\n"}
OWN_REMOTE = {"work/.git/config": '[remote "origin"]\nurl = https://github.com/tarvelo/shop\n'}
COMMIT = "1a2b3c4d5e" * 4


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def make_lock_file(name, resolved):
    return {
        ".pi/agent/npm/node_modules/.package-lock.json": {"packages": {f"node_modules/{name}": {"resolved": resolved}}}
    }


def make_root_manifest(specifier):
    """Yarn and Bun write no hidden lock file, so only this manifest records the source."""
    return {".pi/agent/npm/package.json": {"dependencies": {"pi-zorb": specifier}}}


def collect_package(machine):
    bundle = machine.prepare_bundle().bundle
    (package,) = bundle.resources.packages
    assert ("zorb" in bundle.to_json()) == package.public
    return package


@pytest.mark.parametrize(
    ("name", "manifest", "files", "is_public"),
    [
        ("pi-zorb", {}, {}, True),
        ("pi-zorb", {"license": "(MIT OR Apache-2.0)"}, LOGIN, True),
        ("pi-zorb", {"license": "UNLICENSED"}, {}, False),
        ("pi-zorb", {"license": None}, {}, False),
        ("pi-zorb", {"private": True}, {}, False),
        ("pi-zorb", {}, {".npmrc": "registry=https://npm.example.test"}, False),
        ("pi-zorb", {}, make_lock_file("pi-zorb", "https://npm.example.test/a.tgz"), False),
        ("pi-zorb", {}, make_lock_file("pi-zorb", "file:../a.tgz"), False),
        ("pi-zorb", {"publishConfig": {"registry": "https://npm.example.test"}}, {}, False),
        ("pi-zorb", {"license": "ISC"}, {}, False),
        ("pi-zorb", {"license": "ISC"}, make_lock_file("pi-zorb", f"https://{DEFAULT_REGISTRY}/a.tgz"), True),
        ("pi-zorb", {}, make_root_manifest("^1.0.0"), True),
        ("pi-zorb", {}, make_root_manifest("tarvelo/zorb#main"), False),
        ("pi-zorb", {}, make_root_manifest("file:vendor"), False),
        ("@tarvelo/pi-zorb", {}, {}, True),
        ("@tarvelo/pi-zorb", {"publishConfig": {"access": "restricted"}}, {}, False),
        ("@tarvelo/pi-zorb", {"license": "ISC"}, {}, False),
        ("@tarvelo/pi-zorb", {}, LOGIN, False),
        ("@tarvelo/pi-zorb", {"publishConfig": {"access": "public"}}, LOGIN, True),
        ("@tarvelo/pi-zorb", {}, OWN_REMOTE, False),
    ],
)
def test_decides_whether_npm_package_is_public(machine, name, manifest, files, is_public):
    machine.install_package(name, {"extensions/zorb.ts": ""}, **manifest).write_files(files)
    package = collect_package(machine)
    assert (package.public, package.version) == (is_public, "1.0.0")


@pytest.mark.parametrize(
    ("source", "files", "is_public"),
    [
        ("git:github.com/tarvelo/zorb", {"package.json": {"license": "MIT"}}, True),
        ("https://github.com/tarvelo/zorb", {"LICENSE": MIT_TEXT}, True),
        ("git:github.com/tarvelo/zorb", {"package.json": {"license": "ISC"}}, False),
        ("git:github.com/tarvelo/zorb", {"LICENSE": "All rights reserved."}, False),
        ("git:git@github.com:tarvelo/zorb", {"LICENSE": MIT_TEXT}, False),
        ("https://bot:hunter22@github.com/tarvelo/zorb", {"LICENSE": MIT_TEXT}, False),
    ],
)
def test_decides_whether_git_package_is_public(machine, source, files, is_public):
    machine.add_package(source, "git/github.com/tarvelo/zorb", {**files, "extensions/a.ts": ""})
    package = collect_package(machine)
    expected = "git:github.com/tarvelo/zorb" if is_public else "git:github.com/[owner-1]/[name-1]"
    assert (package.public, package.source) == (is_public, expected)


def test_redacts_identity_and_commit_of_users_own_public_repository(machine):
    files = {"LICENSE": MIT_TEXT, ".git/HEAD": COMMIT}
    machine.add_package("git:github.com/tarvelo/zorb", "git/github.com/tarvelo/zorb", files).write_files(OWN_REMOTE)
    package = collect_package(machine)
    assert (package.source, package.commit, package.repository) == ("git:github.com/[org-1]/zorb", None, None)


@pytest.mark.parametrize(
    ("manifest", "repository", "bugs_url"),
    [
        ({"repository": "github:a/b"}, "github.com/a/b", "https://github.com/a/b/issues"),
        (
            {"repository": {"url": "git+https://gitlab.com/a/b.git"}},
            "gitlab.com/a/b",
            "https://gitlab.com/a/b/-/issues",
        ),
        ({"bugs": {"url": "https://github.com/c/d/issues"}}, None, "https://github.com/c/d/issues"),
        ({"repository": "a/b", "bugs": "https://tracker.example.test/issues"}, "github.com/a/b", None),
        ({"repository": "a/b", "license": "UNLICENSED"}, None, None),
    ],
)
def test_stores_links_of_public_package_on_known_forge(machine, manifest, repository, bugs_url):
    package = collect_package(machine.install_package("pi-zorb", **manifest))
    assert (package.repository, package.bugs_url) == (repository, bugs_url)
