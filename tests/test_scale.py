"""Values at the ends of floating point give the usual answer, or an error that says what to do."""

import numpy as np
import pytest

import bandit_functionals as bf

pytestmark = pytest.mark.filterwarnings("error")
MEANS = np.linspace(0, 1, 50)
VALUES = np.random.default_rng(0).normal(MEANS[:, None], size=(50, 6))


def population(scale, functional):
    bandit = bf.Bandit(lambda n, rng: rng.random(n), lambda x, rng: scale * rng.normal(x))
    return bf.estimate(bandit, functional, budget=3000, rng=0)


def pool(scale, functional):
    items = bf.Pool(MEANS, lambda x, rng: scale * rng.normal(x))
    return bf.estimate(items, functional, budget=3000, rng=0)


def table(scale, functional):
    return bf.analyze(bf.Table.from_values(scale * VALUES)).estimate(functional)


@pytest.mark.parametrize("functional", [bf.Mean(), bf.Median(), bf.CVaR(0.8), bf.Maximum()])
@pytest.mark.parametrize("entry", [population, pool, table])
def test_extreme_scales_work_or_are_refused(entry, functional):
    plain = entry(1, functional)
    for scale in 2.0**225, 2.0**-225:  # about 1e68; a power of two changes no rounding
        assert entry(scale, functional).low / scale == pytest.approx(plain.low, abs=0.01)
    for scale, remedy in (1e200, "divide"), (1e-200, "multiply"):
        with pytest.raises(ValueError, match=f"{remedy} them by a constant"):
            entry(scale, functional)


def test_one_tiny_value_among_others_is_fine():
    pull = bf.one_at_a_time(lambda weight, rng: weight * rng.random())
    result = bf.estimate(bf.Pool([1e-200, 1.0], pull), bf.Mean(), budget=200, rng=0)
    assert result.pulls == 200 and result.value == pytest.approx(0.25, abs=4 * 0.0145)


def test_a_study_stores_no_huge_value(tmp_path):
    study = bf.Study.create(tmp_path / "run.db", bf.Mean(), budget=4)
    with pytest.raises(ValueError, match="divide them"):
        study.tell([0, 1], [1, 1e200])
    assert len(study.ask()) == 4
