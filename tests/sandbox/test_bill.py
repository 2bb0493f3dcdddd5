import pytest

from tools.sandbox.bill import Bill, CallPrice, NodePrice

A_DOLLAR_A_SECOND = NodePrice(per_hour=3600, minimum_seconds=60)


@pytest.mark.parametrize(
    ("removed", "window", "dollars"),
    [
        (300, (0, 1000), 200),
        (300, (150, 200), 50),
        (300, (400, 500), 0),
        (110, (0, 1000), 60),
        (110, (0, 105), 5),
        (110, (105, 120), 55),
        (None, (0, 130), 30),
    ],
)
def test_a_node_is_billed_from_order_to_removal_and_at_least_its_minimum(removed, window, dollars):
    bill = Bill()
    rental = bill.rent(A_DOLLAR_A_SECOND, now=100)
    if removed:
        rental.end = removed
    assert bill.between(*window).total == pytest.approx(dollars)


def test_a_call_is_rounded_up_and_billed_when_it_ends():
    bill = Bill()
    bill.charge_call(CallPrice(per_second=10, per_call=1, increment_seconds=0.1), start=5, end=5.21)
    assert bill.between(5.2, 6).functions == pytest.approx(4)
    assert bill.between(0, 5.2).functions == 0
