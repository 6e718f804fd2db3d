"""Which kind of softmax model a configuration describes, and which class loads it."""

from typing import Any, Literal

from transformers.models.auto import modeling_auto as auto

Kind = Literal["causal", "masked", "encoder-decoder", "classifier", "image"]


def kind_of(config: Any) -> tuple[Kind, str]:
    """The kind that the network was saved as, and the name of its automatic class."""
    saved_as, family = config.architectures or [], config.model_type
    generates = "ForConditionalGeneration"

    def among(table: Any) -> bool:
        return any(name in saved_as for name in table.values())

    def ends(ending: str) -> bool:
        return any(name.endswith(ending) for name in saved_as)

    # XLM has one class for both kinds, and its configuration says which it is.
    masked = among(auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES) and not getattr(config, "causal", False)
    if among(auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES) and not masked:
        return "causal", "AutoModelForCausalLM"
    if ends("ForSequenceClassification"):
        _require_softmax(config)
        return "classifier", "AutoModelForSequenceClassification"
    if ends("ForImageClassification"):
        _require_softmax(config)
        return "image", "AutoModelForImageClassification"
    if getattr(config, "is_encoder_decoder", False):
        if among(auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES):
            return "encoder-decoder", "AutoModelForSeq2SeqLM"
    elif among(auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES) or (
        ends("ForPreTraining") and family in auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    ):
        return "masked", "AutoModelForMaskedLM"
    elif ends(generates) and family in auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
        return "causal", "AutoModelForImageTextToText"  # which is given text alone
    elif ends(generates) and family in auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        return "causal", "AutoModelForCausalLM"
    if not saved_as:
        raise ValueError("its config.json has no 'architectures', so its kind of head is unknown")
    raise ValueError(
        f"it is a {', '.join(sorted(saved_as))}, not a causal or masked language model, an "
        "encoder-decoder of texts, or a classifier of texts or images"
    )


def class_names(config: Any) -> list[str]:
    """A classifier's labels. One logit z under a sigmoid stands for the two logits (0, z)."""
    names = [config.id2label[y] for y in range(config.num_labels)]
    if len(names) > 1:
        return names
    return ["LABEL_0", "LABEL_1"] if names == ["LABEL_0"] else [f"not {names[0]}", names[0]]


def _require_softmax(config: Any) -> None:
    problem = getattr(config, "problem_type", None)
    if config.num_labels > 1:
        if problem not in (None, "single_label_classification"):
            raise ValueError(
                "it is a regression or multi-label model, whose outputs are no softmax"
            )
        return
    # Cross-encoders from sentence-transformers name their last function, in one of two places.
    last = (getattr(config, "sentence_transformers", None) or {}).get("activation_fn")
    last = last or getattr(config, "sbert_ce_default_activation_function", "")
    if problem != "multi_label_classification" and not str(last).endswith("Sigmoid"):
        raise ValueError(
            "it has one output, which is taken for a regression; if a sigmoid makes that a "
            "probability, set problem_type to 'multi_label_classification' in its config.json"
        )
