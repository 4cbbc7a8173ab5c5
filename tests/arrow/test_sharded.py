import numpy as np

from auditnb.arrow import convert, sharded


def test_shards_give_what_the_whole_would(monkeypatch):
    monkeypatch.setattr(sharded, "_MIN_ROWS_TO_SHARD", 10)
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice(list("abZé字🦩'"), rng.integers(1, 5))) for _ in range(3000)]
    values, positions = sharded.factorize_sharded(convert.to_strings(names))
    assert convert.take_rows(values, positions).to_pylist() == names
    assert convert.take_rows(values, sharded.argsort_sharded(values)).to_pylist() == sorted(
        set(names)
    )
