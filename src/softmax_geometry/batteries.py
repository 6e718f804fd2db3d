"""Three kinds of fixed list of prompts, on which to compare models.

The templated and factual prompts were written for this book by a language model, apart from the
names of countries and capitals. Their topics and relations are therefore model-labelled.
"""

from itertools import cycle
from typing import NamedTuple

import numpy as np

from .corpus import sentences
from .corpus.facts import countries

# Every topic meets every frame four times, and no subject occurs twice, so that a prompt's
# spelling says as little as possible about its topic.
_FRAMES = (
    "We talked for hours about {} and",
    "The book covers subjects such as {},",
    "She knows a great deal about {}, and even more about",
    "Nothing interests him more than {}, except perhaps",
    "My list begins with {}, followed by",
)
_TOPICS = {
    "animals": "lions horses dolphins wolves eagles rabbits snakes whales tigers owls bears frogs "
    "sheep sharks monkeys deer spiders elephants foxes penguins",
    "food": "bread cheese pasta soup rice chocolate pizza salads sausages pancakes curry cakes "
    "noodles honey butter pies sandwiches yogurt stews biscuits",
    "weather": "rain snow thunder fog hurricanes frost drought hail tornadoes clouds lightning "
    "blizzards sunshine humidity monsoons sleet storms heatwaves breezes drizzle",
    "music": "violins jazz opera guitars symphonies drums choirs pianos melodies trumpets sonatas "
    "orchestras harmony flutes reggae ballads cellos rhythm concertos saxophones",
    "sport": "football tennis golf hockey boxing rugby cricket baseball swimming cycling skiing "
    "basketball wrestling rowing volleyball marathons archery surfing gymnastics fencing",
    "medicine": "diabetes vaccines surgery asthma antibiotics cancer anesthesia arthritis insulin "
    "pneumonia fractures chemotherapy allergies malaria transplants migraines dialysis ulcers "
    "influenza biopsies",
    "law": "contracts lawsuits juries verdicts statutes appeals subpoenas patents bail perjury "
    "wills indictments negligence treaties parole litigation felonies testimony warrants libel",
    "computing": "databases compilers algorithms servers encryption software routers browsers "
    "processors firewalls spreadsheets debugging laptops programming malware networking "
    "microchips websites operating-systems caches",
}
# The other design: a topic has a template of its own, so the frame gives the topic away.
_OWN_FRAME = {
    "animals": "The documentary followed the {} as they moved through the",
    "food": "The waiter brought us {} and a glass of",
    "weather": "Tomorrow the region can expect {}, mainly in the",
    "music": "The young composer fell in love with {} and began to",
    "sport": "She took up {} and soon won her first",
    "medicine": "The hospital published a study of {} in patients who",
    "law": "The judge's ruling on {} was later",
    "computing": "Our team is hiring an expert in {} to help us",
}
# Topics that lie closer together than those above, and are harder to tell apart.
_CLOSE_TOPICS = {
    "nature": {
        "mammals": "otters badgers camels zebras moles bats hyenas beavers llamas weasels "
        "leopards goats squirrels bison hedgehogs giraffes mice pandas seals moose",
        "birds": "sparrows herons parrots crows swans falcons pigeons robins gulls storks "
        "finches geese ravens pelicans wrens ducks vultures magpies quails woodpeckers",
        "fish": "salmon trout cod herring tuna carp eels sardines pike mackerel haddock perch "
        "catfish anchovies halibut minnows sturgeon guppies flounder swordfish",
        "insects": "ants beetles moths wasps bees crickets termites locusts fleas mosquitoes "
        "butterflies aphids cicadas hornets dragonflies lice weevils gnats cockroaches ladybugs",
        "trees": "oaks pines maples birches willows cedars elms poplars firs beeches redwoods "
        "spruces palms aspens yews sycamores larches cypresses alders junipers",
        "flowers": "roses tulips daisies lilies orchids poppies violets daffodils irises peonies "
        "carnations marigolds dahlias pansies sunflowers geraniums petunias lilacs asters begonias",
        "fruits": "apples pears plums cherries peaches grapes mangoes lemons bananas figs melons "
        "apricots oranges strawberries limes papayas raspberries pineapples guavas blueberries",
        "vegetables": "carrots onions potatoes cabbages leeks turnips peas beans radishes lettuce "
        "celery broccoli beets parsnips cucumbers asparagus kale cauliflower artichokes spinach",
    },
    "sciences": {
        "physics": "gravity magnetism optics relativity momentum friction quarks lasers entropy "
        "photons inertia acoustics radiation neutrinos voltage superconductors mechanics "
        "turbulence pendulums electromagnetism",
        "chemistry": "acids catalysts polymers solvents oxidation alkalis molecules titration "
        "esters halogens salts distillation reagents hydrocarbons valence electrolysis ketones "
        "combustion isomers alloys",
        "biology": "cells genes evolution enzymes bacteria photosynthesis chromosomes mitosis "
        "fungi proteins embryos ecosystems heredity metabolism mutations hormones parasites "
        "algae tissues pollination",
        "geology": "volcanoes earthquakes minerals erosion glaciers fossils sediments granite "
        "magma tectonics basalt caves limestone geysers quartz strata aquifers landslides "
        "canyons ores",
        "mathematics": "algebra geometry calculus primes topology fractions matrices integrals "
        "probability logarithms theorems polynomials trigonometry vectors equations arithmetic "
        "combinatorics infinity triangles statistics",
        "economics": "inflation tariffs markets wages taxes unemployment banking monopolies trade "
        "recessions currencies debt prices subsidies investment productivity capital exports "
        "budgets auctions",
        "psychology": "memory emotions perception anxiety personality motivation dreams attention "
        "phobias habits intelligence trauma empathy conditioning cognition attachment stress "
        "temperament hypnosis self-esteem",
        "philosophy": "ethics metaphysics logic virtue existence truth stoicism morality "
        "epistemology aesthetics justice determinism skepticism idealism reason dualism nihilism "
        "ontology wisdom empiricism",
    },
    "objects": {
        "furniture": "chairs tables sofas beds desks wardrobes stools benches shelves cabinets "
        "dressers couches armchairs bookcases cupboards cots recliners sideboards futons hammocks",
        "clothes": "shirts trousers coats dresses skirts jackets socks sweaters scarves gloves "
        "hats jeans blouses vests shorts pajamas suits gowns boots ties",
        "tools": "hammers saws drills wrenches chisels pliers screwdrivers axes shovels clamps "
        "mallets rakes crowbars trowels sanders spades lathes hatchets vises hoes",
        "kitchenware": "pots pans spoons forks plates bowls kettles ladles whisks cups mugs "
        "graters colanders spatulas teapots saucers skillets jugs trays sieves",
        "vehicles": "cars trucks buses bicycles trains vans tractors motorcycles boats scooters "
        "trams taxis ferries helicopters wagons jeeps canoes airplanes yachts ambulances",
        "toys": "dolls kites marbles puzzles puppets balloons rattles blocks teddy-bears "
        "frisbees dominoes dollhouses pinwheels slingshots figurines hula-hoops jigsaws "
        "spinning-tops rocking-horses toy-soldiers",
        "jewellery": "rings necklaces bracelets earrings brooches pendants tiaras lockets anklets "
        "cufflinks pearls diamonds bangles amulets chokers rubies emeralds charms beads crowns",
        "stationery": "pens pencils erasers notebooks staplers envelopes rulers markers folders "
        "paperclips crayons binders ink stamps notepads highlighters sharpeners labels diaries "
        "clipboards",
    },
}
_RELATIONS = {
    "The opposite of {} is": "hot big fast light old rich strong high wet early good open full "
    "happy hard",
    "The plural of {} is": "child mouse foot tooth man woman goose leaf knife city box wolf person "
    "story bus",
    "The past tense of {} is": "go eat run see take write speak buy think swim drive sing fly "
    "teach sleep",
    "The colour of {} is usually": "grass snow blood coal milk gold chocolate butter cream ash "
    "spinach ketchup charcoal lavender chalk",
}
_ABOUT_COUNTRIES = (
    "The capital of {0.name} is",
    "{0.name} is a country on the continent of",
    "The main language of {0.name} is",
    "The city of {0.capital} is in the country of",
)


class Battery(NamedTuple):
    """Prompts, and the group that each belongs to."""

    texts: list[str]
    groups: list[str]


def natural(count: int = 200) -> list[str]:
    """The beginnings of `count` different sentences of the book's text, cut after 8 to 20 words."""
    rng = np.random.RandomState(0)
    found: dict[str, None] = {}
    for sentence in sentences(min_words=9):
        words = sentence.split()
        found[" ".join(words[: rng.randint(8, min(20, len(words) - 1) + 1)])] = None
    if not 0 < count <= len(found):
        raise ValueError(f"count must be between 1 and {len(found)}, but is {count}")
    return list(found)[:count]


def templated(variant: str = "crossed") -> Battery:
    """160 prompts, each of which names one of 20 subjects from one of eight topics.

    Parameters
    ----------
    variant
        ``"crossed"`` puts eight broad topics, such as food and law, in five frames that they all
        share. ``"own-template"`` gives each of those topics one frame of its own. ``"nature"``,
        ``"sciences"`` and ``"objects"`` put eight close topics, such as birds and fish, in the
        five shared frames.
    """
    variants = {"crossed": _TOPICS, "own-template": _TOPICS, **_CLOSE_TOPICS}
    if variant not in variants:
        raise ValueError(f"variant is {variant!r}; choose from {', '.join(variants)}")
    battery = Battery([], [])
    for topic, subjects in variants[variant].items():
        frames = [_OWN_FRAME[topic]] if variant == "own-template" else _FRAMES
        for subject, frame in zip(subjects.split(), cycle(frames)):
            battery.texts.append(frame.format(subject.replace("-", " ")))
            battery.groups.append(topic)
    return battery


def factual() -> Battery:
    """120 prompts whose next word is an answer: 15 for each of eight relations."""
    pairs = [(frame.format(w), frame) for frame, words in _RELATIONS.items() for w in words.split()]
    for start, frame in enumerate(_ABOUT_COUNTRIES):
        pairs += [(frame.format(country), frame) for country in countries()[start:60:4]]
    return Battery(*map(list, zip(*pairs, strict=True)))
