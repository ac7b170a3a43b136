"""The learned prior and its posterior, against statsmodels and the plain formulas."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from adaptation_core.base import finish
from adaptation_core.learning.adapters.posterior import Prior, posterior
from adaptation_core.learning.metalearners import bayes
from adaptation_core.learning.metalearners.bayes import learn_prior
from adaptation_core.learning.models.features import Features
from adaptation_core.learning.models.in_features import FeatureModel
from core.support import fleet


def standard(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def sensors(count, rows, seed):
    columns = fleet(count, rows, seed)
    return standard(np.column_stack([columns["x"], columns["rh"]])), standard(columns["y"])


def learned(x, y, rows):
    model = FeatureModel(Features(x.shape[1]))
    return finish(learn_prior(model.batch(x, y, np.full(len(y) // rows, rows))))


def likelihood(x, y, rows, mean, covariance, noise):
    designs = Features(x.shape[1]).design(x).reshape(-1, rows, len(mean))
    return sum(
        multivariate_normal.logpdf(own, one @ mean, one @ covariance @ one.T + noise * np.eye(rows))
        for one, own in zip(designs, y.reshape(-1, rows), strict=True)
    )


@pytest.mark.parametrize(("count", "rows", "seed"), [(40, 12, 0), (25, 30, 1), (80, 6, 2)])
def test_the_prior_is_statsmodels_maximum_likelihood(count, rows, seed):
    from statsmodels.regression.mixed_linear_model import MixedLM

    x, y = sensors(count, rows, seed)
    design, prior = Features(2).design(x), learned(x, y, rows)
    with warnings.catch_warnings(action="ignore"):
        theirs = MixedLM(y, design, np.arange(len(y)) // rows, design).fit(reml=False, gtol=1e-9)
    covariance = prior.root @ prior.root.T
    assert prior.mean == pytest.approx(theirs.fe_params, abs=1e-4)
    assert covariance == pytest.approx(np.asarray(theirs.cov_re), abs=1e-4)
    assert prior.noise == pytest.approx(theirs.scale, rel=1e-3)
    assert likelihood(x, y, rows, prior.mean, covariance, prior.noise) >= theirs.llf - 1e-7


def test_a_large_fleet_gets_the_same_prior_from_its_head_start(monkeypatch):
    x, y = sensors(1600, 8, 0)
    quick = learned(x, y, 8)
    monkeypatch.setattr(bayes, "_SAMPLE", 10**6)
    plain = learned(x, y, 8)
    assert quick.root @ quick.root.T == pytest.approx(plain.root @ plain.root.T, abs=1e-9)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(2, 9), st.integers(4, 12), st.integers(0, 999))
def test_no_nearby_prior_is_likelier(count, rows, seed):
    x, y = sensors(count, rows, seed)
    mean, root, noise, _ = learned(x, y, rows)
    best, draw = likelihood(x, y, rows, mean, root @ root.T, noise), np.random.RandomState(seed)
    for _ in range(5):
        other = root + 1e-3 * draw.normal(size=root.shape)
        moved = (
            mean + 1e-3 * draw.normal(size=3),
            other @ other.T,
            noise * np.exp(1e-3 * draw.normal()),
        )
        assert likelihood(x, y, rows, *moved) <= best + 1e-8


@pytest.mark.parametrize("readings", [0, 1, 2, 7])
def test_the_posterior_follows_its_formula_with_a_singular_covariance(readings):
    draw = np.random.RandomState(readings)
    root = draw.normal(size=(3, 3)) * [1, 1, 0]
    prior, covariance = Prior(draw.normal(size=3), root, 0.3, np.zeros((3, 3))), root @ root.T
    x, y = draw.normal(size=(readings, 2)), draw.normal(size=readings)
    design = Features(2).design(x)
    gain = (
        covariance
        @ design.T
        @ np.linalg.inv(design @ covariance @ design.T + 0.3 * np.eye(readings))
    )
    ours = posterior(prior, FeatureModel(Features(2)).batch(x, y, np.array([readings])))
    assert ours.mean[0] == pytest.approx(prior.mean + gain @ (y - design @ prior.mean))
    assert ours.root[0] @ ours.root[0].T == pytest.approx(covariance - gain @ design @ covariance)
