"""Find a minimal failing subset of a sequence. `bisect` and `replay --minimize` share this search."""

from collections.abc import Callable, Iterable, Sequence


def minimize_failing_set[T](
    items: Sequence[T],
    is_failing: Callable[[list[T]], bool],
    guesses: Iterable[Sequence[T]] = (),
    can_continue: Callable[[], bool] = lambda: True,
) -> list[T]:
    """Return a minimal subsequence of `items` for which `is_failing` is true.

    `items` must fail, and the empty list is assumed to pass. The search starts from the first of `guesses` that fails.
    Each round finds the shortest failing prefix by binary search; its last item is required. That takes about
    k * (log2(n) + 1) calls for k required items among n. Once `can_continue` returns False, the smallest failing set so
    far is returned.
    """
    remaining = next((list(guess) for guess in guesses if len(guess) < len(items) and is_failing([*guess])), [*items])
    required: list[T] = []
    while remaining and can_continue():
        if required and is_failing(required):
            return required
        passing_length, failing_length = 0, len(remaining)
        while failing_length - passing_length > 1 and can_continue():
            length = (passing_length + failing_length) // 2
            if is_failing(remaining[:length] + required):
                failing_length = length
            else:
                passing_length = length
        remaining, required = remaining[: failing_length - 1], [remaining[failing_length - 1], *required]
    return remaining + required
