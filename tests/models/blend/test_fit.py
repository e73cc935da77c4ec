import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from cad_tasks.demo.patients import synthetic_patients
from cad_tasks.models.blend.fit import fit_blend
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.frames import feature_matrix
from cad_tasks.study.outcomes import Outcomes
from tests.models.invented import STUDY, patients, study_of

FLAG = {"type": "flag"}


def risks(study, matrix, outcomes, new):
    blend = fit_blend(study, matrix, Outcomes.yes_or_no(outcomes), seed=0)
    return expit(blend.log_odds(np.asarray(new, float)))


def risks_of_rows(study, training, new):
    matrix, outcomes = feature_matrix(study, training), training["outcome"].to_numpy()
    return risks(study, matrix, outcomes, feature_matrix(study, new))


@pytest.mark.parametrize("name", ["framingham", "uci", "alizadeh"])
def test_risks_are_calibrated_on_patients_whose_true_risks_are_known(name):
    training, new = synthetic_patients(name, 6000, seed=1), synthetic_patients(name, 20_000, seed=2)

    scored = new.with_columns(risk=risks_of_rows(load_study(name), training, new)).sort("risk")

    for tenth in scored.iter_slices(2000):
        assert tenth["risk"].mean() == pytest.approx(tenth["true_risk"].mean(), abs=0.03)
    assert (scored["risk"] - scored["true_risk"]).abs().mean() < 0.06


def test_a_product_is_found_that_a_plain_regression_misses():
    training, new = patients(5000, seed=1), patients(5000, seed=2)
    plain = LogisticRegression(max_iter=1000).fit(
        feature_matrix(STUDY, training), training["outcome"]
    )

    best, blended, regressed = (
        log_loss(new["outcome"], each)
        for each in (
            new["true_risk"],
            risks_of_rows(STUDY, training, new),
            plain.predict_proba(feature_matrix(STUDY, new))[:, 1],
        )
    )

    assert blended - best < (regressed - best) / 4


@pytest.mark.parametrize("width", [4, 30])
def test_a_product_of_three_is_found_and_shared_equally_among_them(width):
    random = np.random.default_rng(0)
    matrix, new = random.normal(size=(2, 3000, width))
    study = study_of(**{f"x{at}": {} for at in range(width)})

    def truth(X):
        return 0.3 * X[:, -3:].sum(axis=1) + 0.8 * X[:, -3:].prod(axis=1)

    events = random.random(3000) < expit(truth(matrix))
    blend = fit_blend(study, matrix, Outcomes.yes_or_no(events), seed=0)

    (product,) = blend.products
    assert product.predictors == (width - 3, width - 2, width - 1)
    assert np.abs(expit(blend.log_odds(new)) - expit(truth(new))).mean() < 0.05
    without = blend.model_copy(update={"products": ()})
    added = blend.explain(new)[1][-3:] - without.explain(new)[1][-3:]
    assert added == pytest.approx(np.tile(blend.log_odds(new) - without.log_odds(new), (3, 1)) / 3)


def test_trees_join_where_three_predictors_interact_and_not_where_effects_add():
    random = np.random.default_rng(0)
    matrix, new = random.normal(size=(2, 3000, 4))
    study, draws = study_of(a={}, b={}, c={}, d={}), random.random(3000)

    def three_way(X):
        return X[:, 3] + 1.5 * np.sign(X[:, :3]).prod(axis=1)

    added, joint = (
        fit_blend(study, matrix, Outcomes.yes_or_no(draws < expit(log_odds)), seed=0)
        for log_odds in (matrix[:, 3] - matrix[:, 0], three_way(matrix))
    )

    assert not added.products
    assert not added.interactions
    assert joint.interactions
    # Any sum of curves is off by about 0.27.
    assert np.abs(expit(joint.log_odds(new)) - expit(three_way(new))).mean() < 0.15
    assert 2 < added.n_parameters < 16 < joint.n_parameters


def test_with_plenty_of_patients_the_coefficients_are_those_of_maximum_likelihood():
    random = np.random.default_rng(0)
    matrix = (random.random((20_000, 2)) < 0.4).astype(float)
    outcomes = random.random(len(matrix)) < expit(matrix @ [1.0, -0.5] - 1)
    corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
    expected = LogisticRegression(C=np.inf).fit(matrix, outcomes).predict_proba(corners)[:, 1]

    assert risks(study_of(a=FLAG, b=FLAG), matrix, outcomes, corners) == pytest.approx(
        expected, abs=0.002
    )


def test_noise_is_shrunk_towards_the_prevalence():
    random = np.random.default_rng(0)
    matrix, new = random.normal(size=(2, 300, 30))
    outcomes = random.random(300) < 0.3
    plain = LogisticRegression().fit(matrix, outcomes).decision_function(new)

    found = risks(study_of(**{f"x{k}": {} for k in range(30)}), matrix, outcomes, new)

    assert logit(found).std() < 0.6 * plain.std()
    assert found.mean() == pytest.approx(outcomes.mean(), abs=0.02)


@pytest.mark.parametrize(
    ("column", "draw", "values"),
    [
        ({}, lambda random, n: random.normal(200, 40, n), np.arange(150, 250)),
        ({}, lambda random, n: random.exponential(5, n).round(), np.arange(12)),
        (FLAG, lambda random, n: random.random(n) < 0.2, [0, 1]),
        (
            {"type": "category", "codes": dict.fromkeys("abc", ())},
            lambda random, n: random.choice(3, n, p=[0.6, 0.3, 0.1]),
            [0, 1, 2],
        ),
    ],
)
def test_nothing_is_learnt_from_the_pattern_of_gaps(column, draw, values):
    """As at a centre where nearly everyone was ill, and the test was never done."""
    random, n = np.random.default_rng(0), 6000
    blank = random.random(n) < 0.3
    matrix = np.column_stack([np.where(blank, np.nan, draw(random, n)), random.normal(size=n)])
    outcomes = random.random(n) < np.where(blank, 0.95, 0.2)
    new = [[value, 0] for value in (np.nan, *values)]

    found = risks(study_of(tested=column, other={}), matrix, outcomes, new)

    # Neither the blank nor any value that might have filled it stands out.
    assert found == pytest.approx(outcomes.mean(), abs=0.05)


def test_a_blank_is_taken_to_be_what_the_other_values_suggest():
    random, n = np.random.default_rng(0), 4000
    cause = random.normal(size=n)
    matrix = np.column_stack([cause, cause + random.normal(0, 0.3, n)])
    outcomes = random.random(n) < expit(1.5 * cause)
    new = [[np.nan, -1], [np.nan, 1]]

    found = risks(study_of(cause={}, sign={}), matrix, outcomes, new)

    assert found == pytest.approx(expit([-1.35, 1.35]), abs=0.04)


@pytest.mark.parametrize(("direction", "sign"), [("raises", 1), ("lowers", -1)])
def test_chance_does_not_turn_a_declared_direction(direction, sign):
    steps = np.linspace(-3, 3, 50)[:, None]
    turned = {None: 0, direction: 0}
    for seed in range(6):
        random = np.random.default_rng(seed)
        matrix, outcomes = random.normal(size=(150, 1)), random.random(150) < 0.4
        for declared in turned:
            curve = risks(study_of(x={"direction": declared}), matrix, outcomes, steps)
            turned[declared] += (sign * np.diff(curve) < -1e-12).any()

    assert turned[direction] == 0 < turned[None]


def test_a_curve_is_followed_in_any_unit_and_despite_wild_values():
    random, n = np.random.default_rng(0), 8000
    x = random.normal(size=n)
    outcomes = random.random(n) < expit(np.abs(x) - 1)
    x[:20] = 1e6
    steps = np.array([-1.5, -0.7, 0.7, 1.5])

    for unit in (1e-6, 1e6):
        found = risks(
            study_of(x={}), (5 + x[:, None]) * unit, outcomes, (5 + steps[:, None]) * unit
        )
        assert found == pytest.approx(expit(np.abs(steps) - 1), abs=0.05)


@pytest.mark.parametrize("value", [0.1, 0.0, np.nan])
def test_columns_that_say_nothing_give_the_prevalence(value):
    study = study_of(x={"direction": "raises"}, y=FLAG)
    matrix = np.tile([value, value * 0], (100, 1))

    found = risks(study, matrix, np.arange(100) < 30, [[5, 1], [np.nan, np.nan]])

    assert found == pytest.approx(0.3, abs=0.001)


@pytest.mark.parametrize("events", [0, 1, 20, 40])
def test_a_perfect_split_or_a_lone_class_still_gives_risks(events):
    matrix = np.column_stack([np.arange(40.0), np.arange(40) == 3])

    found = risks(study_of(x={}, rare=FLAG), matrix, np.arange(40) < events, matrix)

    assert ((found > 0) & (found < 1)).all()
    assert found.mean() == pytest.approx(events / 40, abs=0.01)
