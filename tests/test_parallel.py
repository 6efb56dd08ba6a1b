from roadlens.training.engine.parallel import in_processes


def test_workers_give_their_results_in_order():
    assert list(in_processes(lambda n: n * n, range(3, 30), 2)) == [n * n for n in range(3, 30)]
