import numpy as np
import pytest
from known_site import known_site

from loadprism.calibration.noise import Donor, autocorrelation, donor_of, real_noise
from loadprism.calibration.template import template_of
from loadprism.convex.options import ModelOptions


def labelled(site, months, offset=0):
    """A donor whose every residual is its month's number, plus an offset."""
    residuals = np.repeat(np.float32(months)[:, None] + offset, 31 * 48, axis=1)
    return Donor(site, np.array(months), residuals)


def borrowed(fit, donors):
    """Each period's own month, and what each draw put there."""
    noise = real_noise(fit, donors, 20, np.random.default_rng(0))
    return fit.conditions.calendar.month[fit.design.rows, None], noise[fit.design.rows]


def test_noise_is_the_same_month_of_another_site_and_year_with_either_sign(templates):
    fit = templates[0].reference
    months = np.arange(600, 660)
    own, noise = borrowed(fit, [labelled("site 0", months, 5000), labelled("other", months)])
    assert np.abs(noise).max() < 5000
    assert ((np.abs(noise) - own) % 12 == 0).all()
    assert (np.abs(noise) != own).all()
    assert 0.4 < (noise > 0).mean() < 0.6


def test_a_lone_site_borrows_its_own_other_months(templates):
    fit = templates[0].reference
    own, noise = borrowed(fit, [labelled("site 0", fit.design.months)])
    apart = np.abs(np.abs(noise) - own)
    has_twin = np.isin(own + 12, own) | np.isin(own - 12, own)
    assert (apart[has_twin[:, 0]] == 12).all()
    assert np.isin(apart[~has_twin[:, 0]], [1, 11]).all()


def test_a_month_keeps_its_days_and_hours(templates, draws):
    lender = templates[1].reference
    times = lender.conditions.grid.times
    november = lender.residual[(times.year == 2022) & (times.month == 11)]
    noise = draws.noises["real"][(times.year == 2021) & (times.month == 11)]
    np.testing.assert_allclose(np.abs(noise[:, 0]), np.abs(november), rtol=1e-6)


def test_a_mostly_empty_month_is_not_lent():
    site = known_site(days=240, minutes=60)
    power = site.power()
    power["2021-10-06":"2021-10-31"] = np.nan
    template = template_of(site.data(power), None, ModelOptions())
    left_out = np.setdiff1d(template.fit.design.months, donor_of(template.reference).months)
    assert left_out.astype("datetime64[M]").astype(str).tolist() == ["2021-10"]


def test_independent_noise_has_the_real_noises_size_and_none_of_its_memory(draws):
    real, independent = draws.noises["real"], draws.noises["independent"]
    assert independent.std() == pytest.approx(real.std(), rel=0.01)
    assert autocorrelation(real, 1) > 0.3
    assert abs(autocorrelation(independent, 1)) < 0.01


def test_hidden_wind_that_the_fit_explains_is_not_lent_as_noise():
    site = known_site(days=240, minutes=60)
    data = site.data(site.power(wind=2.0), ["temperature_c", "ghi_w_m2", "wind_speed_100m_m_s"])
    template = template_of(data, None, ModelOptions())
    assert (
        np.nanstd(template.reference.residual) * template.fit.point_mw
        < (2.0 * site.table.wind).std() / 3
    )
