from monitor.common.plan_tree import PlanTree, TreeStep
from tests.support.plans import parallel, serial, step, tree_of


def scenario_places(tree):
    return [tree.places[s.number] for s in tree.main if tree.runs_scenario(s)]


def test_a_place_survives_edits_elsewhere_in_the_plan():
    before = tree_of(parallel("Parallel", "A", "B"), "C")
    after = tree_of("NEW", parallel("Parallel", "X"), parallel("Parallel", "B", "A"), "C")
    assert scenario_places(before) == ["Parallel / A", "Parallel / B", "C"]
    assert set(scenario_places(before)) < set(scenario_places(after))


def test_steps_that_share_a_name_have_places_of_their_own():
    tree = tree_of("A", "A", step("Load", scenario="X"), step("Load", scenario="Y"))
    assert scenario_places(tree) == ["A (1 of 2)", "A (2 of 2)", "Load (X)", "Load (Y)"]


def test_a_step_does_not_inherit_the_place_of_a_removed_namesake():
    assert not set(scenario_places(tree_of("A", "A"))) & set(scenario_places(tree_of("A")))


def test_the_outline_shows_an_exception_below_the_step_that_failed():
    tree = tree_of(serial("S", "A"), "B", exceptions=[step("NOTIFY", "MAIL", type="EX")])
    lines = tree.outline({3: "failed"}, {3: {5: "ran", 6: "sent"}})
    assert [(line.depth, line.step.name, line.log) for line in lines] == [
        (0, "root_step", None),
        (1, "S", None),
        (2, "A", "failed"),
        (3, "NOTIFY", "ran"),
        (4, "MAIL", "sent"),
        (1, "B", None),
    ]


def test_a_deep_tree_or_a_circle_of_parents_does_no_harm():
    deep = PlanTree(TreeStep(n, n - 1, 0, "s", "SE") for n in range(1, 2001))
    assert [*deep.outline({}, {})][-1].depth == 1999
    circle = PlanTree([TreeStep(1, 2, 0, "a", "SE"), TreeStep(2, 1, 0, "b", "SE")])
    assert circle.places == {}
