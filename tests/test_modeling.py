import math

import pytest
import torch
from torchvision.ops import complete_box_iou_loss, generalized_box_iou_loss

from modeling.baselines import Baseline
from modeling.ppm import ResNet18PPM
from modeling.rsfn import RSFN, convolutional_feature_masking
from modeling.yolo.asff import ASFF
from modeling.yolo.cbam import CBAM, SpatialGate
from modeling.yolo.loss import assign, binary_loss, box_loss
from modeling.yolo.network import YOLOv5s, decode_boxes
from zoo.predictors.road import road_margin


def millions(network):
    return sum(weight.numel() for weight in network.parameters()) / 1e6


def test_plain_yolov5s_has_its_known_size():
    assert 7.2 <= millions(YOLOv5s(80, cbam=False, asff=False)) <= 7.5


@pytest.mark.parametrize("cbam", [False, True])
@pytest.mark.parametrize("asff", [False, True])
def test_switches_add_their_modules_and_keep_the_output(cbam, asff):
    network = YOLOv5s(45, cbam=cbam, asff=asff).eval()
    kinds = [type(module) for module in network.modules()]
    assert (kinds.count(CBAM), kinds.count(ASFF)) == (4 * cbam, 3 * asff)
    shapes = [tuple(head.shape[1:]) for head in network(torch.zeros(1, 3, 64, 96))]
    assert shapes == [(150, 8, 12), (150, 4, 6), (150, 2, 3)]


@pytest.mark.parametrize("level", range(3))
def test_asff_weights_sum_to_one_everywhere(level):
    fusion, seen = ASFF((8, 16, 32), level), []
    fusion.weights.register_forward_hook(lambda *call: seen.append(call[2]))
    levels = [torch.randn(2, 8 << n, 16 >> n, 16 >> n) for n in range(3)]
    assert fusion(levels).shape == levels[level].shape
    assert seen[0].shape[1] == 3 and seen[0].std() > 0
    assert torch.allclose(seen[0].sum(1), torch.tensor(1.0))


def test_windowed_cbam_is_the_papers_on_one_window():
    whole, windowed, x = CBAM(32), CBAM(32, window=10), torch.randn(2, 32, 10, 10)
    windowed.load_state_dict(whole.state_dict())
    assert torch.allclose(whole(x), windowed(x), atol=1e-6)


def test_box_losses_match_worked_values():
    a, b = torch.tensor([[0.0, 0, 2, 2]]), torch.tensor([[1.0, 1, 3, 5]])
    iou = 1 / 11  # they share 1, their union is 11, their hull is 3 x 5
    v = 4 / math.pi**2 * (math.atan(2 / 4) - math.atan(1)) ** 2
    assert float(box_loss(a, b, "giou")) == pytest.approx(1 - iou + (15 - 11) / 15, abs=1e-5)
    assert float(box_loss(a, b, "ciou")) == pytest.approx(
        1 - iou + 5 / 34 + v * v / (1 - iou + v), abs=1e-5
    )


def test_ciou_tells_apart_what_giou_cannot():
    truth = torch.tensor([[0.0, 0, 10, 10]] * 2)
    inside = torch.tensor([[3.0, 3, 7, 7], [0, 0, 4, 4]])
    assert box_loss(inside, truth, "giou").tolist() == pytest.approx([0.84, 0.84])
    assert box_loss(inside, truth, "ciou").tolist() == pytest.approx([0.84, 0.84 + 18 / 200])


@pytest.mark.parametrize(
    ("kind", "theirs"), [("giou", generalized_box_iou_loss), ("ciou", complete_box_iou_loss)]
)
def test_box_losses_agree_with_torchvisions(kind, theirs):
    corners = 1 + 20 * torch.rand(2, 50, 2, 2, generator=torch.manual_seed(0))
    found, truth = corners.cumsum(2).flatten(2)
    torch.testing.assert_close(
        box_loss(found, truth, kind), theirs(found, truth), atol=1e-3, rtol=0
    )


@pytest.mark.parametrize("norm", [False, True])
def test_normalising_keeps_a_spatial_gate_from_saturating(norm):
    gate = SpatialGate(norm)
    torch.nn.init.constant_(gate.conv.weight, 0.3)  # where training takes its weights
    opening = gate(torch.rand(4, 8, 16, 16, generator=torch.manual_seed(0))).detach()
    assert bool(opening.quantile(0.99) - opening.quantile(0.01) > 0.2) == norm


def test_focal_loss_matches_worked_values():
    logit, truth = torch.tensor([math.log(9)] * 2), torch.tensor([1.0, 0.0])  # p = 0.9
    plain = [-0.5 * math.log(0.9), -0.5 * math.log(0.1)]
    assert binary_loss(logit, truth, focal=False).tolist() == pytest.approx(plain, rel=1e-4)
    focal = [plain[0] * 0.1**1.5, plain[1] * 0.9**1.5]
    assert binary_loss(logit, truth, focal=True).tolist() == pytest.approx(focal, rel=1e-4)


def test_a_box_goes_to_its_cell_and_the_two_nearest():
    anchors = torch.tensor([[16.0, 16]] + [[200.0, 200]] * 8)
    row, column, learns = assign(torch.tensor([18.0, 14, 34, 30]), anchors, 0, (8, 8))
    assert set(zip(column.tolist(), row.tolist(), strict=True)) == {(3, 2), (2, 2), (3, 3)}
    assert learns.tolist() == [[True, False, False]] * 3
    box = decode_boxes(torch.zeros(1, 4), column[:1], row[:1], anchors[:1], 8)
    assert box.tolist() == [[20, 12, 36, 28]]


def test_cfm_keeps_features_on_the_road_only():
    road = torch.zeros(1, 1, 32, 32)
    road[..., 16:, :] = 1
    masked = convolutional_feature_masking(torch.full((1, 128, 4, 4), 3.0), road)
    assert (masked[..., :2, :] == 0).all() and (masked[..., 2:, :] == 3).all()


@pytest.mark.parametrize("masked", [True, False])
def test_rsfn_reads_the_mask_and_works_without_a_road(masked):
    network, x = RSFN(masked=masked).eval(), torch.randn(1, 3, 64, 64)
    none, all_road = (network(x, torch.full((1, 1, 64, 64), value))[0] for value in (0.0, 1.0))
    assert network.fc.in_features == 1024 and none.shape == (1, 5) and none.isfinite().all()
    assert torch.equal(none, all_road) != masked


def test_ppm_takes_ade20ks_classes_and_binarises_on_the_road_label():
    logits = ResNet18PPM(150).eval()(torch.randn(1, 3, 96, 128))
    assert logits.shape == (1, 150, 6, 8)
    road = int(logits.argmax(1).flatten().mode().values)
    assert torch.equal(road_margin(logits, road)[:, 0] > 0, logits.argmax(1) == road)


@pytest.mark.parametrize(
    ("name", "size"), [("alexnet", 57.0), ("googlenet", 5.6), ("resnet34", 21.3)]
)
def test_baselines_have_their_known_sizes(name, size):
    with torch.device("meta"):
        assert millions(Baseline(5, name)) == pytest.approx(size, abs=0.1)
