"""The control socket's requests about orders and products."""

from oksa_daemon.api import calls
from oksa_daemon.ipc.link import OUTPUT
from oksa_daemon.ipc.messages import AskStatus, Done, LineStatus, SelectRecipe, SetOrder
from oksa_daemon.processes.control.context import ControlContext
from oksa_daemon.processes.control.server import Caller
from oksa_daemon.processes.process_client import ANSWER_SECONDS, ProcessClient
from oksa_daemon.store.order import order_name


def add_order_handlers(context: ControlContext, processes: ProcessClient) -> None:
    """Add the calls that list and select products and set the order, and the selection by the other processes."""
    manager, names = context.revision_manager, context.station.recipe_names

    def product(number: int) -> calls.Product:
        latest, selected = context.revisions.history.last(number=number), context.revisions.active().number
        revision = latest.revision if latest else ""
        return calls.Product(number=number, name=names[number], revision=revision, selected=number == selected)

    def select(request: calls.SelectRequest, caller: Caller) -> calls.Product:
        manager.select(request.number, caller.name)
        return product(request.number)

    def order(*_: object) -> calls.OrderState:
        line = processes.ask(OUTPUT, AskStatus(), LineStatus, ANSWER_SECONDS)
        return calls.OrderState(
            order=line.order,
            boot=line.boot,
            first_piece=line.order_began,
            recipe_number=line.recipe_number,
            recipe_name=names[line.recipe_number],
        )

    def set_order(request: calls.OrderRequest, caller: Caller) -> calls.OrderState:
        name = order_name(request.name)
        if request.number is not None:
            manager.select(request.number, caller.name, name)
        processes.ask(OUTPUT, SetOrder(order=name, who=caller.name), Done, ANSWER_SECONDS)
        return order()

    context.server.add(calls.PRODUCTS, lambda *_: list(map(product, names)))
    context.server.add(calls.SELECT, select)
    context.server.add(calls.ORDER, order)
    context.server.add(calls.SET_ORDER, set_order)
    context.plc_handlers[SelectRecipe] = lambda question: manager.select(question.number, question.who, question.order)
