"""Lesson 19's widget: spend a budget of reviews, a round at a time, from a list of your choice."""

from typing import Any

import ipywidgets
import numpy as np
from IPython.display import display

from gfdnb.graph import FRAUD, UNKNOWN, Graph
from gfdnb.lesson.display import is_live, say
from gfdnb.lesson.sources import WIDGET_NOTE
from gfdnb.scoring.review import Review


class ReviewDesk:
    """The graph's labels play the investigator. `rivals` gives others' frauds after each round."""

    def __init__(self, graph: Graph, scores: np.ndarray, rivals: Any, size: int, seed: int) -> None:
        self.graph, self.scores, self.rivals = graph, scores, rivals
        self.size, self.seed = size, seed
        self.board = ipywidgets.HTML()
        choices = ("the loop", "top of the list", "bottom of the list", "at random")
        self.buttons = [ipywidgets.Button(description=choice) for choice in choices]
        for button in self.buttons:
            button.on_click(lambda button: self.spend(button.description))
        self.again = ipywidgets.Button(description="start again", icon="undo")
        self.again.on_click(lambda _: self.start())
        self.start()

    def start(self) -> None:
        self.review, self.hits = Review(self.graph, self.scores, self.seed), list[int]()
        self._show()

    def spend(self, choice: str) -> None:
        if len(self.hits) >= len(self.rivals):
            return
        is_open = (self.review.verdicts == UNKNOWN) & (self.graph.labels != UNKNOWN)
        orders = {
            "the loop": self.review.next(self.size, among=is_open),
            "top of the list": np.argsort(-self.scores),
            "bottom of the list": np.argsort(self.scores),
            "at random": np.random.default_rng().permutation(self.graph.n_nodes),
        }
        nodes = orders[choice][is_open[orders[choice]]][: self.size]
        self.review.record(nodes, self.graph.labels[nodes])
        self.hits.append(int(np.sum(self.graph.labels[nodes] == FRAUD)))
        self._show()

    def _show(self) -> None:
        done, left = len(self.hits), self.size * (len(self.rivals) - len(self.hits))
        for button in self.buttons:
            button.disabled = not left
        self.board.value = f"You have {left} reviews. Where shall the next {self.size} go?"
        if done:
            theirs = ", ".join(f"{name} {n:.0f}" for name, n in self.rivals.iloc[done - 1].items())
            self.board.value = (
                f"Frauds in each round: {', '.join(map(str, self.hits))}. <b>You have found "
                f"{sum(self.hits)}</b>, with {left} reviews left. By now: {theirs}."
            )

    def _ipython_display_(self) -> None:
        row = ipywidgets.HBox([*self.buttons, self.again], layout={"flex_flow": "row wrap"})
        display(ipywidgets.VBox([self.board, row])) if is_live() else say(WIDGET_NOTE)
