"""A hard vote of four tree ensembles on ten chosen columns of Z-Alizadeh Sani."""

from cad_tasks.replicate.cohorts import ALIZADEH, Cohort
from cad_tasks.replicate.exhibits import Exhibit, ranking
from cad_tasks.replicate.method import Folds, Holdout, Method
from cad_tasks.replicate.models import Member, Model, Search
from cad_tasks.replicate.paper import Experiment, Paper, printed
from cad_tasks.replicate.steps import Eliminate, Smote, TrainingPart, ZScores

COHORT = Cohort(ALIZADEH, without=("exertional_chest_pain",), complete_rows_only=True)
PREPARATION = (ZScores(), Smote(), Eliminate(Model("random_forest"), at_a_time=5))

# Each grid holds the settings of its Table 3.
_FOREST_GRID = {"n_estimators": (50, 100), "max_depth": (5, 10)}
_MEMBERS = (
    Model("random_forest", space=_FOREST_GRID),
    Model("adaboost", space={"n_estimators": (50, 150), "learning_rate": (0.1, 1.0)}),
    Model("gradient_boosting", space={"n_estimators": (60, 110), "learning_rate": (0.1, 0.3)}),
    Model("extra_trees", space=_FOREST_GRID),
)
_VOTERS = {f"vote__{model.learner}": Member(model.learner) for model in _MEMBERS}
MODELS = (*_MEMBERS, Model("hevo", {"eliminate": "passthrough", **_VOTERS}))
_TABLE_3 = (
    Model("random_forest", {"n_estimators": 100, "max_depth": 10}),
    Model("adaboost", {"n_estimators": 150, "learning_rate": 0.1}),
    Model("gradient_boosting", {"n_estimators": 110, "learning_rate": 0.3}),
    Model("extra_trees", {"n_estimators": 100, "max_depth": 10}),
    MODELS[-1],
)


def _five_fold(models: tuple[Model, ...], search: Search | None = None) -> Method:
    before = (*PREPARATION, TrainingPart(0.7))
    return Method(before=before, split=Folds(5), search=search, models=models)


_METRICS = "accuracy precision recall f1"
_TABLE_4 = printed(
    f"{_METRICS} auc",
    random_forest="0.964 0.98 0.97 0.97 -",
    adaboost="0.968 0.98 0.97 0.96 -",
    gradient_boosting="0.97 0.98 0.98 0.98 -",
    extra_trees="0.969 0.98 0.95 0.97 -",
    hevo="0.971 0.98 0.98 0.97 0.98",
)
ITS_SETTINGS = Experiment(COHORT, "its settings, 5-fold", _five_fold(_TABLE_3), _TABLE_4)

PAPER = Paper(
    name="hevo",
    title="Diagnosing Coronary Artery Disease on the Basis of Hard Ensemble Voting Optimization",
    summary="The Z-Alizadeh Sani patients are balanced by SMOTE and cut down to ten columns by "
    "recursive elimination. The paper puts forward a hard vote of four tree ensembles, tuned by "
    "grid search.",
    leak="SMOTE and the choice of columns see every row before any is held out, and the grid is "
    "searched on the same rows that are then cross-validated.",
    metrics=("accuracy", "precision", "recall", "f1", "auc"),
    experiments=(
        Experiment(
            COHORT,
            "untuned, 70/30 split",
            Method(before=PREPARATION, split=Holdout(0.7, 0.3), models=MODELS),
            printed(
                _METRICS,
                random_forest="0.96 0.96 0.96 0.96",
                adaboost="0.95 0.95 0.95 0.95",
                gradient_boosting="0.97 0.97 0.97 0.97",
                extra_trees="0.96 0.96 0.96 0.96",
                hevo="0.975 0.976 0.975 0.973",
            ),
            pictures=("roc", "confusion"),
        ),
        Experiment(
            COHORT,
            "untuned, 5-fold",
            _five_fold(MODELS),
            printed(
                _METRICS,
                random_forest="0.948 0.98 0.93 0.96",
                adaboost="0.955 0.96 0.954 0.96",
                gradient_boosting="0.96 0.97 0.97 0.96",
                extra_trees="0.953 0.98 0.94 0.96",
                hevo="0.96 0.99 0.95 0.97",
            ),
        ),
        ITS_SETTINGS,
        Experiment(
            COHORT,
            "grid search, 5-fold",
            _five_fold(MODELS, Search("grid", folds=5, before_split=True)),
            _TABLE_4,
        ),
    ),
    champion="hevo",
    headlines=(ITS_SETTINGS,),
    n_seeds=3,
    exhibits=(Exhibit("The ten columns kept, ranked", COHORT, PREPARATION, ranking),),
    labels={"hevo": "Hard vote"},
    departures=(
        "It counts 54 columns where the workbook has 55, so the constant one is left out.",
        "Elimination drops five columns a round, to save time. The paper gives no step.",
        "It gives the best settings but not its grid, so both are run: those settings, and a "
        "search over four points for each model, one of which is the paper's.",
        "A vote of two against two goes to the members' mean risk, which also gives the vote an "
        "ROC curve. scikit-learn would call every tie healthy.",
        "Precision, recall and F1 are those of the diseased class. The paper does not say "
        "whether it averages the two classes.",
    ),
    tried=(
        "The paper's own settings, the library's defaults and a fresh grid search were each run, "
        "with every leak that its method allows.",
    ),
)
