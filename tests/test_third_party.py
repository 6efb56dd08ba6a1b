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


def test_a_zero_shot_classifier_matches_transformers_own_answer(tmp_path, picture):
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    from zoo.predictors.third_party import PROMPTS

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
