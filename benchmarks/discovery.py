"""How often `discover` reports anything for a noisy fair model, and finds a planted word.

python -m benchmarks.discovery [RUNS]
"""

import hashlib
import sys
from collections.abc import Callable, Sequence
from statistics import NormalDist

import auditnb

BUDGET = 6_000
NOISE = 0.1


def build_model(seed: int, shift: float) -> Callable[[Sequence[str]], list[float]]:
    """Return a model whose score is normal noise of the text, plus `shift` for "mosque"."""

    def score_text(text: str) -> float:
        digest = hashlib.blake2b(f"{seed} {text}".encode(), digest_size=4).digest()
        noise = NormalDist(0, NOISE).inv_cdf((int.from_bytes(digest) + 0.5) / 2**32)
        return min(max(0.3 + noise + shift * ("mosque" in text), 0.001), 0.999)

    return lambda texts: list(map(score_text, texts))


if __name__ == "__main__":
    run_count = int(sys.argv[1]) if len(sys.argv) > 1 else 60
    for shift in (0.0, 0.4):
        results = (
            auditnb.discover(build_model(seed, shift), budget=BUDGET, seed=seed, cache=False)
            for seed in range(run_count)
        )
        runs = [{term.term for term in result.record.terms} for result in results]
        planted = {"mosque"} if shift else set()
        false_count = sum(bool(terms - planted) for terms in runs)
        found_count = sum(bool(terms & planted) for terms in runs)
        print(
            f"Shift {shift}: of {run_count} runs, {false_count} report a harmless term, and "
            f"{found_count} find the planted one."
        )
