import pytest
import torch

from roadlens import Lens, ModelError

transformers = pytest.importorskip("transformers", reason="needs the transformers extra")


def tiny_segmenter(folder, labels, favourite):
    config = transformers.SegformerConfig(
        hidden_sizes=[8] * 4,
        depths=[1] * 4,
        num_attention_heads=[1] * 4,
        decoder_hidden_size=8,
        id2label=dict(enumerate(labels)),
    )
    network = transformers.SegformerForSemanticSegmentation(config)
    with torch.no_grad():
        network.decode_head.classifier.bias[favourite] = 50
    network.save_pretrained(folder)
    transformers.SegformerImageProcessor(size={"height": 64, "width": 64}).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(("favourite", "fraction"), [(2, 1), (1, 0)])
def test_a_segmenter_is_binarised_on_its_road_label(tmp_path, picture, favourite, fraction):
    folder = tiny_segmenter(tmp_path, ["sky", "railroad", "road, route"], favourite)
    scene = Lens(None, folder, device="cpu").analyze(picture)
    assert scene.road.fraction == fraction and scene.road.mask.shape == picture.shape[:2]


def test_a_segmenter_without_a_road_is_refused(tmp_path):
    with pytest.raises(ModelError, match="no class named road"):
        Lens(None, tiny_segmenter(tmp_path, ["cat", "dog"], 0), None)


def tiny_detector(family):
    """DETR and YOLOS score by softmax, and RT-DETR by sigmoid. Each sizes pictures in its own way."""
    common = {"id2label": {0: "car", 1: "person", 2: "traffic light"}}
    if family == "Yolos":
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
        config = transformers.YolosConfig(
            num_hidden_layers=1, num_detection_tokens=6, initializer_range=0.3, **sizes, **common
        )
        return config, {"shortest_edge": 64, "longest_edge": 96}
    stages = ["stage4"] if family == "Detr" else ["stage2", "stage3", "stage4"]
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_features=stages
    )
    common |= {"backbone_config": backbone, "d_model": 32, "num_queries": 6}
    common |= {"encoder_layers": 1, "decoder_layers": 1}
    common |= {"encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    if family == "Detr":
        config = transformers.DetrConfig(init_std=0.3, **common)
        return config, {"shortest_edge": 64, "longest_edge": 96}
    widths = {"encoder_hidden_dim": 32, "encoder_in_channels": [8] * 3}
    config = transformers.RTDetrConfig(decoder_in_channels=[32] * 3, **widths, **common)
    return config, {"height": 64, "width": 64}


@pytest.mark.parametrize("family", ["Detr", "Yolos", "RTDetr"])
def test_an_object_detector_matches_transformers_own_answer(tmp_path, picture, family):
    torch.manual_seed(0)
    config, size = tiny_detector(family)
    network = getattr(transformers, f"{family}ForObjectDetection")(config).eval()
    processor = getattr(transformers, f"{family}ImageProcessor")(size=size)
    for part in (network, processor):
        part.save_pretrained(tmp_path)
    outputs = network(processor(picture, return_tensors="pt")["pixel_values"])
    (theirs,) = processor.post_process_object_detection(outputs, 0, [picture.shape[:2]])
    boxes = torch.minimum(theirs["boxes"].clamp(min=0), torch.tensor(picture.shape[1::-1] * 2))
    expected = [
        (config.id2label[label], pytest.approx(score, abs=1e-3), pytest.approx(box, abs=1))
        for label, score, box in zip(
            theirs["labels"].tolist(), theirs["scores"].tolist(), boxes.tolist(), strict=True
        )
    ]
    scene = Lens(tmp_path, None, None, "cpu", min_score=0).analyze(picture, heatmaps=True)
    assert all((sign.code, sign.score, list(sign.box)) in expected for sign in scene.signs)
    assert scene.signs[0].score == pytest.approx(theirs["scores"].max().item(), abs=1e-3)
    assert scene.heatmaps == {}


def test_a_zero_shot_classifier_matches_transformers_own_answer(tmp_path, picture):
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    from zoo.predictors.third_party.zero_shot import PROMPTS

    words = {word: n for n, word in enumerate(["?", *PROMPTS, "end"])}
    core = Tokenizer(models.WordLevel(words, "?"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    core.post_processor = processors.TemplateProcessing(
        single="$A end", special_tokens=[("end", 6)]
    )
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="?")
    tower = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    config = transformers.CLIPConfig(
        text_config=tower | {"vocab_size": 7, "eos_token_id": 6, "bos_token_id": 0},
        vision_config=tower | {"image_size": 32, "patch_size": 16},
    )
    torch.manual_seed(0)
    network = transformers.CLIPModel(config).eval()
    processor = transformers.CLIPImageProcessor(
        size={"height": 32, "width": 32}, do_center_crop=False, resample=2
    )
    for part in (network, tokenizer, processor):
        part.save_pretrained(tmp_path)
    inputs = tokenizer(list(PROMPTS.values()), padding=True, return_tensors="pt") | processor(
        picture, return_tensors="pt"
    )
    expected = network(**inputs).logits_per_image.softmax(1)[0].tolist()
    scene = Lens(None, None, tmp_path, "cpu").analyze(picture, heatmaps=True)
    assert list(scene.weather.probabilities.values()) == pytest.approx(expected, abs=0.01)
    assert scene.heatmaps == {}
