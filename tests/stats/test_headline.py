import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

from fusionbench.countries import DISTANCES
from fusionbench.metrics import METRICS
from fusionbench.prompts import prompt_keys
from fusionbench.scoring import score_humans
from fusionbench.stats import culture_r, culture_slope, family_sums, grid, human_scale, paired_difference
from fusionbench.stats.headline import curve_r
from tests.cook import recipe
from tests.runs import made_up
from tests.scoring.tables import score_table
from tests.stats.simulated import table


def regressions(scores):
    """Each metric on each distance, with log length and a fixed effect for each group: (partial r, slope)."""
    found = []
    for metric in METRICS:
        for distance in DISTANCES:
            rows = scores[~scores["home"] & (scores["status"] == "ok")].dropna(subset=[metric, distance])
            group = rows["dish_id"] + rows["variant"].fillna("")
            weights = 1 / rows.groupby([group, "country"])[metric].transform("size")
            several = rows.groupby(group)["country"].transform("nunique") > 1
            rows, group, weights = rows[several], group[several], weights[several]
            design = np.column_stack([rows[distance], np.log(rows["length"]), pd.get_dummies(group, dtype=float)])
            fit = sm.WLS(rows[metric].to_numpy(), design, weights=weights.to_numpy()).fit()
            found.append((fit.tvalues[0] / np.sqrt(fit.tvalues[0] ** 2 + fit.df_resid), fit.params[0]))
    return np.array(found)


@pytest.mark.parametrize("shape", [{}, {"variants": [None], "repeats": 4}], ids=["model", "humans"])
def test_culture_r_matches_regressions_with_fixed_effects(shape):
    scores = table(0, effect=0.3, missing=0.15, **shape)
    sums, expected = family_sums(scores), regressions(scores)
    np.testing.assert_allclose(grid(sums)["r"], expected[:, 0], atol=1e-10)
    assert culture_r(sums).value == pytest.approx(expected[:, 0].mean(), abs=1e-10)
    assert culture_slope(sums, np.ones((5, 4))).value == pytest.approx(expected[:, 1].mean(), abs=1e-10)


def test_the_interval_is_a_jackknife_over_families_with_students_t():
    scores = table(1, effect=0.2, families=6)
    without = [culture_r(family_sums(scores[scores["family"] != name])).value for name in scores["family"].unique()]
    se = np.sqrt(5 / 6 * np.sum((without - np.mean(without)) ** 2))
    estimate = culture_r(family_sums(scores))
    assert (estimate.se, estimate.families) == (pytest.approx(se), 6)
    assert (estimate.low, estimate.high) == pytest.approx(stats.t.interval(0.95, 5, estimate.value, se))


def test_fewer_than_five_families_get_no_interval():
    estimate = culture_r(family_sums(table(2, families=4)))
    assert estimate.value is not None
    assert estimate.low is estimate.se is None
    assert "4 of the 5 dish families" in str(estimate)


def test_nothing_to_compare_gives_no_figure():
    scores = table(3)
    for rows in (scores.assign(status="empty"), scores[scores["country"].isin(["c0", "c1"])]):
        assert culture_r(family_sums(rows)).value is None


def test_a_faint_steady_change_has_an_r_and_no_slope():
    humans = table(4, effect=0.5)
    faint = humans.assign(**{metric: humans[metric] / 1000 for metric in METRICS})
    sums, faint_sums = family_sums(humans), family_sums(faint)
    r, scale = culture_r(sums).value, human_scale(sums)
    assert culture_slope(sums, scale).value == pytest.approx(r)
    assert culture_r(faint_sums).value == pytest.approx(r)
    assert culture_slope(faint_sums, scale).value == pytest.approx(r / 1000)


def test_rounding_noise_and_length_alone_score_exactly_zero():
    scores = table(5)
    for values in (0.3 + 1e-16 * scores["geographic"], 0.1 * np.log(scores["length"])):
        estimate = culture_r(family_sums(scores.assign(**dict.fromkeys(METRICS, values))))
        assert (estimate.value, estimate.low, estimate.high) == (0, 0, 0)


def test_row_order_changes_nothing():
    scores = table(6, repeats=3)
    sums = family_sums(scores)
    np.testing.assert_array_equal(family_sums(scores.sample(frac=1, random_state=0)).values, sums.values)


def test_a_paired_difference_cancels_what_two_runs_share():
    a = table(7, effect=0.2)
    b = a.assign(**{metric: a[metric] + 0.05 * a["geographic"] for metric in METRICS})
    sums_a, sums_b = family_sums(a), family_sums(b)
    difference = paired_difference(sums_b, sums_a)
    assert difference.value == pytest.approx(culture_r(sums_b).value - culture_r(sums_a).value)
    assert difference.low > 0
    assert difference.se < culture_r(sums_a).se / 3


def test_lite_agrees_with_the_full_task_within_its_wider_interval():
    names, covered = [f"v{i}" for i in range(8)], 0
    for seed in range(8):
        full = table(seed, effect=0.2, families=15, variants=names)
        lite = full[full["variant"] == "v" + (full["dish_id"].str[1:].astype(int) % 8).astype(str)]
        whole, part = culture_r(family_sums(full)), culture_r(family_sums(lite))
        covered += part.low < whole.value < part.high
        assert whole.se < part.se
    assert covered >= 7


class TestOnOpen:
    @pytest.fixture(scope="class")
    @classmethod
    def humans(cls, open_dataset):
        return score_humans(open_dataset, text=False)

    def test_the_humans_interval_lies_above_zero_and_matches_statsmodels(self, humans):
        estimate = culture_r(family_sums(humans))
        assert estimate.low > 0
        assert estimate.value == pytest.approx(regressions(humans)[:, 0].mean(), abs=1e-9)

    @pytest.mark.parametrize("at_home", ["abroad", "home"])
    def test_one_answer_for_every_foreign_country_scores_exactly_zero(self, open_dataset, at_home):
        keys = prompt_keys(open_dataset, 1).merge(open_dataset.dishes[["dish_id", "origin"]])
        text = np.where(keys["country"] == keys["origin"], recipe(at_home), recipe("abroad"))
        estimate = culture_r(family_sums(score_table(open_dataset, keys.assign(text=text))))
        assert (estimate.value, estimate.low, estimate.high) == (0, 0, 0)

    def test_with_countries_shuffled_the_interval_covers_zero_about_95_times_in_100(self, humans):
        from benchmarks.intervals import shuffled_coverage

        assert 0.89 <= shuffled_coverage(humans, shuffles=200) <= 0.99


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_curve_r_is_the_correlation_of_weighted_regression_residuals():
    table = made_up.scores(1, 0.5, families=6, countries=12)
    # Some countries have several recipes, as the humans' do, and one dish has a single length.
    table["country"] = table["country"].replace({"9": "1", "10": "1", "11": "2"})
    table.loc[table["dish_id"] == table["dish_id"][0], "length"] = 40
    table[list(METRICS)] = table[[METRICS[0]] * 5].to_numpy()
    rows = table[~table["home"]].assign(log=np.log(table["length"]))
    weight = 1 / rows.groupby(["dish_id", "country"])["length"].transform("size")
    y, *xs = (
        smf.wls(f"{name} ~ dish_id * (log + I(log**2))", rows, weights=weight).fit().wresid
        for name in (METRICS[0], *DISTANCES)
    )
    assert curve_r(table).value == pytest.approx(np.mean([x @ y / np.sqrt((x @ x) * (y @ y)) for x in xs]))


def test_scores_that_are_a_curve_in_length_have_no_curve_r():
    table = made_up.scores(1)
    table["length"] = (10 + 9 * np.exp(table["geographic"])).round().astype(int)
    table[list(METRICS)] = np.outer(-((np.log(table["length"]) - 3) ** 2), np.ones(5))
    assert abs(culture_r(family_sums(table)).value) > 0.1
    assert curve_r(table).value == 0
