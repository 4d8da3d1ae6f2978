"""Random arrays from Python. The distributions themselves are tested in C++."""

import pickle

import numpy as np
import pytest

import twinfold as tw
from support import counting

DRAWS = {
    "random": lambda rng, **options: rng.random(**options),
    "uniform": lambda rng, **options: rng.uniform(1, 5, dtype=tw.float32, **options),
    "integers": lambda rng, **options: rng.integers(-3, 1000, **options),
    "normal": lambda rng, **options: rng.normal(2, 3, **options),
    "standard_normal": lambda rng, **options: rng.standard_normal(dtype=tw.float32, **options),
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_an_element_depends_only_on_seed_draw_and_position(draw, device):
    short = draw(tw.random.default_rng(7), size=(5, 7), device=device).to_device("cpu")
    long = draw(tw.random.default_rng(7), size=1000, device="cpu")
    assert np.asarray(short).tobytes() == np.asarray(long)[:35].tobytes()


def test_a_draw_fuses_into_its_consumer():
    tw.release_memory()
    with counting() as change:
        mean = tw.mean(tw.random.default_rng(1).random(10**6, device="cpu"))
        assert abs(float(mean) - 0.5) < 0.002
    assert change["bytes_in_use"] + change["bytes_cached"] < 10**5


def test_draws_and_children_differ_and_a_pickled_generator_carries_on():
    rng = tw.random.default_rng(3)
    firsts = [float(each.random()) for each in [rng, rng, *rng.spawn(2), *rng.spawn(1)]]
    assert len(set(firsts)) == 5
    assert float(pickle.loads(pickle.dumps(rng)).random()) == float(rng.random())


def test_a_bad_element_of_a_parameter_gives_nan(device):
    rng, x = tw.random.default_rng(0), tw.asarray([-1.0, 1, np.inf], device=device)
    assert tw.isnan(rng.uniform(0, x)).tolist() == [True, False, True]
    assert tw.isnan(rng.normal([0, 0], x[:2])).tolist() == [True, False]
