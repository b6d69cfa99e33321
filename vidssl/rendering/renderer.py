"""The restored film, as a stream of pictures."""

import math
from collections.abc import Generator, Mapping
from contextlib import closing
from functools import partial

import torch

from vidssl.networks.base import Assembly
from vidssl.overlap import in_order, sharing_cores, workers_for
from vidssl.rendering.finishing import Finish, Rendered, finished
from vidssl.rendering.inbetweens import Answered, fill_between
from vidssl.rendering.stretches import Order, Stretch, stretches
from vidssl.tasks.footage import Footage
from vidssl.tasks.moments import Moment
from vidssl.tasks.restorer import Restorer

# One feeds the device while the other waits for it.
GPU_WORKERS = 2


class Renderer:
    def __init__(self, footage: Footage, net: Assembly | Mapping[int, Assembly], finish: Finish) -> None:
        """`net` serves every shot, or is a network for each shot that will be rendered."""
        self.footage, self.task, self.finish = footage, footage.task, finish
        nets = net if isinstance(net, Mapping) else dict.fromkeys(range(len(footage.index.shots)), net)
        restorers = {each: Restorer(self.task, each, finish.flips) for each in set(nets.values())}
        self._restorers = {shot: restorers[each] for shot, each in nets.items()}

    def render(self, pictures: range) -> Generator[Rendered]:
        on_cpu = self.task.brief.device.type == "cpu"
        workers = workers_for(self.task.working_bytes * math.prod(self.task.answer_size)) if on_cpu else GPU_WORKERS
        with (
            self.footage.scouts(torch.get_num_threads()) as scouts,
            sharing_cores(workers),
            closing(
                in_order(partial(self._fulfil, pictures), stretches(self.footage, pictures, scouts), workers)
            ) as done,
        ):
            for results in done:
                while results:  # Each is let go of as it is handed over.
                    if isinstance(result := results.pop(0), Rendered):
                        fresh = Answered(result.answer, result.doubt)
                        yield result
                    else:
                        yield self._finished(result, fresh)

    def restore(self, moment: Moment) -> Rendered:
        return self._finished(moment, self._answer(moment, self.footage.index.shot_of(moment.picture.index)))

    def _fulfil(self, pictures: range, stretch: Stretch) -> list[Rendered | Moment]:
        """A repeated picture is handed back, to be given the answer of the one before it."""
        wanted = [order for order in stretch.orders if order.index in pictures]
        answers = {} if all(order.repeats for order in wanted) else self._answers(stretch)
        return [each.moment if each.repeats else self._finished(each.moment, answers[each.index]) for each in wanted]

    def _answers(self, stretch: Stretch) -> dict[int, Answered]:
        first, *others = stretch.orders
        between = [order for order in others if not order.repeats]
        if not (between and stretch.end):
            return {first.index: self._ask_network(first)}
        orders = [first, *between, stretch.end]
        # The end first: another worker may be at the start.
        last = self._ask_network(stretch.end)
        greys = [self.task.coarse(self.task.grey(order.moment.view)) for order in orders]
        answers = fill_between(
            self._ask_network(first),
            last,
            greys,
            lambda place, other: self.footage.leap(orders[place].index, orders[other].index),
            lambda place: self._ask_network(orders[place]),
        )
        return {order.index: answered for order, answered in zip(orders, answers, strict=True)}

    def _ask_network(self, order: Order) -> Answered:
        with order.lock:
            if order.answered is None:
                answer, doubt = self._answer(order.moment, order.shot)
                if order.dissolving_into:
                    moment, share = order.dissolving_into
                    answer = answer.lerp(self._answer(moment, order.shot + 1).answer, share)
                order.answered = Answered(answer, doubt)
            return order.answered

    def _answer(self, moment: Moment, shot: int) -> Answered:
        return Answered.of(self._restorers[shot](moment))

    def _finished(self, moment: Moment, answered: Answered) -> Rendered:
        level = float(self.footage.index.levels[moment.picture.index])
        return finished(self.task, self.finish, moment, answered, level)
