"""Load plans with trees: as the watcher's model, and as ODI writes them.

    tree = tree_of("A", parallel("Facts", "B", step("C", ignores_failure=True)), "D")

A plain name is a scenario step. Steps are addressed by their places, such as "Facts / B".
"""

from monitor.common.plan_tree import PlanTree, TreeStep


def step(name, *children, type="RS", **fields):
    scenario = {"scenario": name} if type == "RS" else {}
    return {"name": name, "type": type, **scenario, **fields}, children


def serial(name, *children, **fields):
    return step(name, *children, type="SE", **fields)


def parallel(name, *children, **fields):
    return step(name, *children, type="PA", **fields)


def case(name, **branches):
    return step(name, *(step(key, *its, type="CW") for key, its in branches.items()), type="CS")


def tree_of(*children, exceptions=()):
    steps = []

    def add(node, parent, order):
        fields, below = step(node) if isinstance(node, str) else node
        steps.append(TreeStep(number := len(steps) + 1, parent, order, **fields))
        for index, child in enumerate(below):
            add(child, number, index)

    for top in (serial("root_step", *children), *exceptions):
        add(top, None, 0)
    return PlanTree(steps)


def step_rows(instance, tree):
    return [
        {
            "i_lp_inst": instance,
            "i_lp_step": its.number,
            "par_i_lp_step": its.parent,
            "step_order": its.order,
            "lp_step_name": its.name,
            "lp_step_type": its.type,
            "ind_enabled": "1" if its.enabled else "0",
            "scen_name": its.scenario,
            "except_behavior": "I" if its.ignores_failure else "R",
            "max_par_error": its.max_errors,
            "restart_type": its.restart_type,
        }
        for its in tree.steps.values()
    ]


class OdiPlan:
    """One instance in a test repository. It starts now, and each call happens now."""

    def __init__(self, odi, name, tree, **columns):
        self.odi, self.name, self.tree, self.run = odi, name, tree, 1
        self.instance = odi.plan(name, **columns)
        self.sessions, self._logged, self._open = {}, set(), set()
        odi.insert("SNP_LPI_STEP", *step_rows(self.instance, tree))

    def start(self, place):
        """Gives the number of the step's session."""
        its = self.tree.by_place[place]
        for above in self.tree.ancestors(its):
            if above.number not in self._logged:
                self._log(above, "R")
        self.sessions[place] = self.odi.session(its.scenario, "R")
        self._log(its, "R", sess_no=self.sessions[place])
        return self.sessions[place]

    def end(self, place, status="D", **options):
        """Ends a scenario step with its session, or a step that holds others."""
        its = self.tree.by_place[place]
        if self.tree.runs_scenario(its):
            if its.number not in self._open:
                self.start(place)
            self.odi.change(self.sessions[place], status, **options)
        self._log(its, status)
        return self.sessions.get(place)

    def pass_over(self, *places):
        """In a restart: the steps were done earlier, or have been marked complete."""
        for place in places:
            self._log(self.tree.by_place[place], "A")

    def finish(self, status="D"):
        for number in sorted(self._open):
            self._log(self.tree.steps[number], status)
        self.odi.end_plan(self.instance, status, self.run)

    def restart(self):
        self.run += 1
        self._logged, self._open = set(), set()
        self.odi.plan(self.name, instance=self.instance, run=self.run)

    def _log(self, its, status, **columns):
        key = {"i_lp_inst": self.instance, "i_lp_step": its.number, "nb_run": self.run}
        values = {"status": status, "end_date": None if status == "R" else self.odi.date()}
        if its.number in self._logged:
            self.odi.update("SNP_LPI_STEP_LOG", key, **values | columns)
        else:
            started = {"start_date": self.odi.date()}
            self.odi.insert("SNP_LPI_STEP_LOG", key | started | values | columns)
        self._logged.add(its.number)
        (self._open.add if status == "R" else self._open.discard)(its.number)
