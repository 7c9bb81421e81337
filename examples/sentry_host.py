"""A Python host whose Sentry event carries the bundle of its crash. Set SENTRY_DSN to send it."""

import sentry_sdk

import bundler


def attach_to_event(bundle):
    scope = sentry_sdk.get_isolation_scope()
    scope.add_attachment(path=str(bundle.path), content_type="application/zip")
    scope.set_tag("pi_bundle.digest", bundle.digest)
    scope.set_tag("pi_bundle.fingerprint", bundle.fingerprint)


def main(**sentry_options):
    # Sentry first: the hook that is installed last runs first, and the bundle must exist before the event is sent.
    sentry_sdk.init(**sentry_options)
    crashes = bundler.install_crash_handler(app="sentry-host@1.0.0", on_bundle=attach_to_event)

    crashes.log("worker_start", generation=1)
    raise RuntimeError("a bug in the host")


if __name__ == "__main__":
    main()
