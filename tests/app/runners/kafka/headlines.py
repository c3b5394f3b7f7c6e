"""Model-written headlines, arranged so that topics split and merge and stories emerge."""

import random
from itertools import product

TOWNS = ["Aldmoor", "Brenna", "Corvale", "Dunmere", "Eskby", "Farrow", "Glenna", "Harlow"]
SUBJECTS = {
    "chess": [
        "Chess grandmaster wins the championship with a queen sacrifice",
        "Chess championship: grandmaster takes the title in a tiebreak",
        "Young grandmaster is the new chess champion",
        "Chess title goes to grandmaster after a long endgame",
    ],
    "bees": [
        "Beekeepers report a record honey harvest from their hives",
        "Honey bees fill the hives as beekeepers celebrate",
        "Beekeepers say their bees made more honey than ever",
        "Hives overflow with honey, beekeepers say",
    ],
    "opera": [
        "Soprano gets a standing ovation at the opera premiere",
        "Opera house cheers soprano on opening night",
        "New opera premieres with a triumphant soprano",
        "Ovation for the soprano as the opera season opens",
    ],
    "dinosaur": [
        "Dinosaur skeleton dug up by fossil hunters",
        "Fossil hunters find the bones of a giant dinosaur",
        "Palaeontologists unearth a rare dinosaur fossil",
        "Giant dinosaur bones discovered in a quarry",
    ],
    "knitting": [
        "Knitters finish the longest woollen scarf ever made",
        "Knitting club sets a record with a giant wool scarf",
        "Record scarf took knitters a tonne of wool",
        "Wool scarf knitted by a club breaks the record",
    ],
    "summit": [
        "NATO allies agree to raise defence spending",
        "NATO sends more troops to its eastern flank",
        "NATO secretary general opens the alliance summit",
        "Allies begin a large NATO exercise",
    ],
}


def make_reports(subject, count, series=""):
    """Return up to 32 distinct articles on `subject`, each from a different source."""
    pairs = list(product(TOWNS, SUBJECTS[subject]))
    random.Random(subject + series).shuffle(pairs)
    return [
        {
            "id": f"{subject}{series}-{index}",
            "title": f"{town}: {title}",
            "source": f"{series}Post {index}",
        }
        for index, (town, title) in enumerate(pairs[:count])
    ]


def make_titled_records(*titles):
    return [{"id": title, "title": title} for title in titles]


# The first phase creates topics that the second phase causes to split, or to merge.
SPLITTING = (
    make_titled_records(
        "Chess grandmaster wins the championship; beekeepers report a record honey harvest",
        "Beekeepers with honey hives meet chess champion grandmaster",
    ),
    [
        report
        for pair in zip(make_reports("chess", 24), make_reports("bees", 24), strict=True)
        for report in pair
    ],
)
MERGING = (
    make_titled_records("Standing ovation for the soprano", "New opera house premiere")
    + make_titled_records("Fossil hunters dig in a quarry", "Giant dinosaur"),
    make_reports("opera", 24) + make_reports("dinosaur", 24),
)
