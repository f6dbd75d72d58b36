"""Recipes: frozen values that say how to grow a tree."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

from attrs import evolve, field, fields, frozen
from attrs.validators import optional

from purecart._rules.conventions import TIE
from purecart._support import options
from purecart._support.options import arity, validator
from purecart._support.pickling import PickledByName
from purecart.criteria import Criterion, SplitCriterion, absolute_error, entropy, nodes_taken
from purecart.errors import OptionError
from purecart.learn.method import Filter, Splitter, Stop
from purecart.learn.select import Selector, highest_gain, highest_gain_ratio

Thresholds: TypeAlias = Literal["midpoints", "random", "c45"]
Categories: TypeAlias = Literal["guarded", "subsets", "one_vs_rest", "multiway"]
Missing: TypeAlias = Literal["learn", "surrogates", "fractional"]
Features: TypeAlias = int | float | Literal["all", "auto", "sqrt", "log2"] | None
Keyed: TypeAlias = Mapping[Any, float] | Literal["balanced"] | None
Pairs: TypeAlias = tuple[tuple[object, float], ...]


def _pairs(given: Keyed | Pairs) -> Any:
    """A mapping as a value that is hashable, and equal whatever the order of its keys."""
    return tuple(sorted(given.items(), key=repr)) if isinstance(given, Mapping) else given


def _with_kind(features: Features) -> tuple[Features, bool]:
    """1 is one feature and 1.0 is all of them, though Python takes the two for equal."""
    return features, isinstance(features, float)


def _share(features: Features) -> Features:
    return 1.0 if isinstance(features, str) and features == "all" else features


def _tuple(given: Any) -> Any:
    return tuple(given) if isinstance(given, Iterable) else (given,)


def _word_or_splitter(name: str, value: object, words: Any) -> None:
    if not callable(value):
        options.one_of(name, value, get_args(words))
    elif arity(value) != 1:
        raise OptionError(f"{name}, as a function, must take an axis and return its cuts, unlike {value!r}")


def _whole(least: int, most: int = 2**62) -> Any:
    return validator(options.whole, least, most)


@frozen(kw_only=True, repr=False, getstate_setstate=False)
class Recipe(PickledByName):
    """How to grow a tree. `cart`, `id3` and `c45` make one, and `attrs.evolve` makes variants.

    `cart` describes all the fields but these.

    Attributes:
        terms: How many features are summed in each candidate, as by `random_combinations`. `features` then
            counts the candidates.
        min_cases: The weight that two of a question's children need. It is the `min_leaf` of `c45`.
        collapse: Whether to undo the subtrees that do not lower the training error, as `c45` does.
    """

    criterion: Criterion | SplitCriterion | None = None
    max_depth: int | None = field(default=None, validator=optional(_whole(0)))
    min_leaf: int = field(default=1, validator=_whole(1, 2**60))
    min_split: int = field(default=2, validator=_whole(2, 2**60))
    min_leaf_weight: float = field(default=0.0, validator=validator(options.real))
    min_gain: float = field(default=0.0, validator=validator(options.real))
    max_leaves: int | None = field(default=None, validator=optional(_whole(1)))
    quantiles: int | None = field(default=None, validator=optional(_whole(2)))
    thresholds: Thresholds | Splitter = field(
        default="midpoints", validator=validator(_word_or_splitter, Thresholds)
    )
    categories: Categories | Splitter = field(
        default="guarded", validator=validator(_word_or_splitter, Categories)
    )
    missing: Missing = field(default="learn", validator=validator(options.one_of, get_args(Missing)))
    costs: Pairs | Literal["balanced"] | None = field(default=None, converter=_pairs)
    priors: Pairs | Literal["balanced"] | None = field(default=None, converter=_pairs)
    monotonic: Pairs | None = field(default=None, converter=_pairs)
    monotonic_class: object = None
    shrink: float = field(default=1.0, validator=validator(options.real, 0, 1e6))
    features: Features = field(default=None, converter=_share, eq=_with_kind)
    terms: int = field(default=1, validator=_whole(1, 2**60))
    seed: int | None = field(default=None, validator=optional(_whole(0)))
    select: Selector = highest_gain
    stop: Stop | None = None
    filters: tuple[Filter, ...] = field(default=(), converter=_tuple)
    min_cases: float = field(default=0.0, validator=validator(options.real))
    collapse: bool = field(default=False, validator=validator(options.instance, bool, "True or False"))

    def __attrs_post_init__(self) -> None:
        if self.quantiles and self.thresholds != "midpoints":
            raise OptionError(f"quantiles cannot be combined with thresholds={self.thresholds!r}")
        self._check_functions()
        self._check_features()
        self._check_mappings()
        self._check_c45_parts()

    @cached_property
    def _changes(self) -> dict[str, Any]:
        """The fields that are not at their defaults."""
        return {f.name: value for f in fields(Recipe) if (value := getattr(self, f.name)) != f.default}

    def _check_functions(self) -> None:
        selectors: tuple[object, ...] = (highest_gain, highest_gain_ratio)
        if self.criterion in selectors:
            raise OptionError("that criterion chooses among features and is no impurity: pass it as select=")
        if not (self.criterion is None or nodes_taken(self.criterion)):
            raise OptionError(
                "criterion must be a function of a node's statistics alone, such as purecart.gini, or of "
                f"both children's, such as purecart.twoing, not {self.criterion!r}"
            )
        if not (self.select in selectors or arity(self.select) == 1):
            raise OptionError(
                "select must be a function of the candidates, such as purecart.highest_gain or "
                f"purecart.highest_gain_ratio, not {self.select!r}"
            )
        if not (self.stop is None or arity(self.stop)):
            raise OptionError(f"stop must be a function of a sample, and perhaps a choice, not {self.stop!r}")
        if strangers := [given for given in self.filters if arity(given) != 1]:
            raise OptionError(f"filters must be functions from offers to offers, unlike {strangers[0]!r}")

    def _check_c45_parts(self) -> None:
        is_multiway, is_c45 = self.categories == "multiway", self.thresholds == "c45"
        parts = {
            "categories='multiway'": is_multiway,
            "thresholds='c45'": is_c45,
            "min_cases": self.min_cases,
        }
        if self.missing != "fractional" and (part := next(filter(parts.get, parts), None)):
            raise OptionError(f"{part} needs missing='fractional', not missing={self.missing!r}")
        if is_c45 and self.criterion is not entropy:
            raise OptionError("thresholds='c45' prices a threshold in bits, so it needs criterion=entropy")
        if is_multiway and self.criterion is absolute_error:
            raise OptionError("categories='multiway' does not work with absolute_error: use squared_error")
        if is_multiway and self.criterion and nodes_taken(self.criterion) == 2:
            raise OptionError("categories='multiway' needs an impurity: that criterion compares two children")
        if self.collapse and (self.costs or self.priors):
            raise OptionError("collapse counts plain errors, so it takes no costs or priors: weight the rows")

    def _check_features(self) -> None:
        if isinstance(self.features, str):
            options.one_of("features", self.features, ("all", "auto", "sqrt", "log2"))
        elif isinstance(self.features, float):
            options.real("features, as a share,", self.features, 1e-9, 1)
        elif self.features is not None:
            options.whole("features", self.features, 1)

    def _check_mappings(self) -> None:
        for name, form in (("costs", "{(true, predicted): cost}"), ("priors", "{label: share}")):
            given = getattr(self, name)
            if not (given is None or _are_pairs(given) or (isinstance(given, str) and given == "balanced")):
                raise OptionError(f"{name} must be {form} or 'balanced', not {given!r}")
            for key, value in given if isinstance(given, tuple) else ():
                options.real(f"{name}[{key!r}]", value)
                if name == "costs" and not (isinstance(key, tuple) and len(key) == 2):
                    raise OptionError(f"costs must be {form}, but has the key {key!r}")
        signs = () if self.monotonic is None else self.monotonic
        if not _are_pairs(signs) or any(sign not in (-1, 0, 1) for _, sign in signs):
            raise OptionError(f"monotonic must be {{feature: 1 or -1}}, not {self.monotonic!r}")

    def __repr__(self) -> str:
        return f"Recipe({', '.join(f'{name}={_shown(value)}' for name, value in self._changes.items())})"


def _are_pairs(given: object) -> bool:
    return isinstance(given, tuple) and all(isinstance(pair, tuple) and len(pair) == 2 for pair in given)


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return repr(dict(value)) if _are_pairs(value) else f"[{', '.join(map(_shown, value))}]"
    return getattr(value, "__name__", None) or repr(value)


def within(recipe: Recipe, any_value: Collection[str], **these_values: Collection[object]) -> bool:
    """Whether a fast path supports a recipe. A field that it does not list must be at its default."""
    changes = recipe._changes.items()
    return all(name in any_value or value in these_values.get(name, ()) for name, value in changes)


def cart(
    *,
    criterion: Criterion | SplitCriterion | None = None,
    max_depth: int | None = None,
    min_leaf: int = 1,
    min_split: int = 2,
    min_leaf_weight: float = 0.0,
    min_gain: float = 0.0,
    max_leaves: int | None = None,
    quantiles: int | None = None,
    thresholds: Thresholds | Splitter = "midpoints",
    categories: Categories | Splitter = "guarded",
    missing: Missing = "learn",
    costs: Keyed = None,
    priors: Keyed = None,
    monotonic: Mapping[str, int] | None = None,
    monotonic_class: object = None,
    shrink: float = 1.0,
    features: Features = None,
    seed: int | None = None,
    select: Selector = highest_gain,
    stop: Stop | None = None,
    filters: Iterable[Filter] = (),
) -> Recipe:
    """Classification and regression trees (Breiman, Friedman, Olshen and Stone, 1984).

    Args:
        criterion: An impurity, by default `gini` for classes and `squared_error` for regression; or a
            function of both children, such as `twoing`.
        max_depth: The most questions on a path.
        min_leaf: The fewest rows in a leaf. A part of a fractional row counts as that part.
        min_split: The fewest rows in a node that is split.
        min_leaf_weight: The least weight in a leaf.
        min_gain: The least gain, weighted by the node's share of the root's weight, that a split needs.
        max_leaves: Grow best first, by weighted gain, up to this many leaves.
        quantiles: Try only the thresholds that cut a node's weight into this many equal parts.
        thresholds: Try all "midpoints", one "random" threshold for each feature, those of "c45", or those
            that your own splitter gives.
        categories: Ask about "subsets" of a category's values or about "one_vs_rest", or give each value
            its own child: "multiway". "guarded" is "subsets", but a column of over 12 values competes only
            with the share of its gain that chance does not explain. It too may be your own splitter.
        missing: "learn" the better side for missing values at each split, route them by "surrogates", or
            send "fractional" rows down every side.
        costs: `{(true, predicted): cost}`, where a mistake that is not listed costs 1; or "balanced", which
            makes a mistake on each class cost in inverse proportion to its weight.
        priors: `{label: share}` of each class in the population, or "balanced" for equal shares. Unlike
            costs, they change `predict_proba`.
        monotonic: `{feature: 1 or -1}`: the prediction, or the probability of `monotonic_class`, never
            falls (1) or never rises (-1) as the feature rises.
        monotonic_class: One of two classes. By default it is the higher of an ordered target, or else the
            one that sorts last, which for text gives a warning.
        shrink: Under the Poisson criterion, the events at the root's rate that each node is credited with,
            so that none predicts 0. With 0, a node predicts the rate of its own rows.
        features: How many features each node draws at random: a number, a share, "sqrt", "log2", or "auto"
            (√d for classes; d/3 for regression, or 2d/3 with monotonic constraints). By default a tree tries
            "all", and a forest uses "auto".
        seed: Break ties between features at random, and seed the other random choices.
        select: The function that chooses among the features' best questions: `highest_gain`,
            `highest_gain_ratio`, or your own.
        stop: Your own rule for when a node is a leaf: a function of its `Sample`, and perhaps of the `Choice`
            that would split it.
        filters: Your own functions from `Offers` to `Offers`, which strike cuts out or charge for them.

    >>> cart(max_depth=3, costs={("ill", "well"): 5})
    Recipe(max_depth=3, costs={('ill', 'well'): 5})
    """
    return Recipe(**locals())


def id3(
    *,
    criterion: Criterion = entropy,
    max_depth: int | None = None,
    min_leaf: int = 1,
    min_gain: float = 0.0,
    max_leaves: int | None = None,
    select: Selector = highest_gain,
) -> Recipe:
    """ID3 (Quinlan, 1986): ask about the feature of highest information gain, with a child for each value.

    So a path asks about a categorical feature at most once. Numbers get thresholds, and a row with a missing
    value is shared among the children. The options are those of `cart`.

    >>> import purecart as pc
    >>> data = pc.classification({"sky": ["sun", "rain", "snow", "sun"]}, ["out", "in", "in", "out"])
    >>> pc.grow(data, id3()).root.question
    Partition(feature='sky', groups=({'rain'}, {'snow'}, {'sun'}), missing=None, unseen=2)
    """
    return Recipe(**locals(), categories="multiway", missing="fractional")


def c45(*, min_leaf: float = 2, max_depth: int | None = None, collapse: bool = True) -> Recipe:
    """C4.5 release 8 (Quinlan, 1993 and 1996), as Weka's J48 grows it. `prune_pessimistic` prunes it.

    It is ID3 with the gain ratio, a least number of cases, and thresholds that are training values and must
    pay for the bits that name them. A question must gain something.

    Args:
        min_leaf: The weight that at least two children of every branch need. Other children may have less.
        max_depth: The most questions on a path.
        collapse: Whether to undo the subtrees that do not lower the training error.

    >>> import purecart as pc
    >>> tree = pc.grow(pc.iris(), c45())
    >>> tree.n_leaves, tree.root.question
    (5, Threshold(feature='petal_width', value=0.6, missing=None))
    """
    return evolve(
        id3(max_depth=max_depth, min_gain=TIE, select=highest_gain_ratio),
        thresholds="c45",
        min_cases=options.real("min_leaf", min_leaf),
        collapse=collapse,
    )
