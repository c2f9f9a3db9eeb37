"""The public graphs that `gfdnb.load` knows by name: their files, credit and caveats."""

from dataclasses import dataclass

from gfdnb.graph import Provenance


@dataclass(frozen=True)
class Source:
    """A place to get a file, and the git blob id that its content must have."""

    url: str
    blob_id: str | None = None  # None: the file has to be fetched by hand, and is not checked


@dataclass(frozen=True)
class Entry:
    """One public graph. Any of its sources is accepted, and they are tried in order."""

    filename: str
    sources: tuple[Source, ...]
    summary: str
    provenance: Provenance
    feature_names: tuple[str, ...] | None = None
    unlabeled_rows: int = 0  # leading rows that the file stores as normal, though nobody knows


_GITHUB = "https://raw.githubusercontent.com"
_HUGE = f"{_GITHUB}/CampanulaBells/HUGE-GAD/8ef86a8b4a048a04bc79b8ed242dfd2846c9585b/datasets"
_DGAD = f"{_GITHUB}/ljie-07/DGAD/0f5a2f381a6fed1e8148c94f70516eb5a6ffb437/dataset"
_PYGOD = f"{_GITHUB}/pygod-team/data/77976df4129f5f753907beea4945bd3e21d0251f"
_YANDEX = (
    f"{_GITHUB}/yandex-research/heterophilous-graphs/a431395582e929d88271309716bea4fe24ce6318/data"
)
_SPLIT_GNN = f"{_GITHUB}/Split-GNN/SplitGNN/32fbdb836781d5c02523844a7079425f89be8831/data"
_CARE_GNN = f"{_GITHUB}/YingtongDou/CARE-GNN/a64ff7523e187a24251f7ca88435d2c9d8f7dcd9/data"
_TANG = Source("https://drive.google.com/drive/folders/1PpNwvZx_YRSCDiHaBUmRIS3x1rZR7fMr")

_UNTRIED = "The reader for this format is tested, but not on this file."
_MERGED = "Its three relations are merged into one."
_AMAZON_CREDIT = "McAuley and Leskovec (2013); graph by Dou et al. (2020)"
_AMAZON_LABELS = "Inferred from the helpfulness votes that a user's reviews received."
_AMAZON_LEAK = (
    "Column 19 (min_unhelpful_votes) appears to come from the same votes as the labels, "
    "so it may leak them."
)
_YELP_CREDIT = "Rayana and Akoglu (2015); graph by Dou et al. (2020)"
_YELP_LABELS = "Reviews that Yelp's own filter held back."
_ONE_RELATION = "this one-relation version by Qiao and Pang (2023)."

_AMAZON_FEATURES = (
    "review_count",
    "name_length",
    *(f"count_{stars}_star" for stars in range(1, 6)),
    *(f"share_{stars}_star" for stars in range(1, 6)),
    "low_rating_share",
    "high_rating_share",
    "rating_entropy",
    *(f"{statistic}_rating" for statistic in ("median", "max", "min", "mean")),
    "min_unhelpful_votes",
    "days_first_to_last",
    "time_entropy",
    "single_day",
    "mean_summary_length",
    "sentiment_sign",
)
_TOLOKERS_FEATURES = (
    *(f"{outcome}_rate" for outcome in ("approved", "skipped", "expired", "rejected")),
    *(f"education_{level}" for level in ("none", "basic", "middle", "high")),
    "english_in_profile",
    "english_tested",
)

CATALOGUE = {
    "facebook": Entry(
        "Facebook.mat",
        (Source(f"{_HUGE}/Facebook.mat", "3880e75ac75a77c1397c85c0653565c3d5918bec"),),
        "Users of a social network, joined by friendship.",
        Provenance(
            "Xu et al. (CONAD, 2022).",
            "Qiao and Pang (2023) list the anomalies as injected, so they are not real fraud.",
            (
                "Papers count 27 anomalies, but the file has 25.",
                "Low degree alone finds most of the anomalies.",
            ),
        ),
    ),
    "amazon": Entry(
        "Amazon.mat",
        (
            Source(f"{_HUGE}/Amazon.mat", "7f7bbf3782410536b927e7f33cd0094c5e97acca"),
            Source(f"{_DGAD}/Amazon.mat", "5741e164bede574ac4e17d966b6aa9dcdf9de0c5"),
        ),
        "Reviewers, joined when they reviewed the same product.",
        Provenance(
            f"{_AMAZON_CREDIT}; {_ONE_RELATION}",
            _AMAZON_LABELS,
            (
                _AMAZON_LEAK,
                "Roughly the first 2,290 rows are probably unlabelled users stored as normal. "
                "They are kept as stored, as in the papers.",
                "Two copies are accepted: the HUGE authors' and a third party's. This project's "
                "figures come from the second, whose values were not compared with the first.",
            ),
        ),
        _AMAZON_FEATURES,
    ),
    "reddit": Entry(
        "reddit.pt.zip",
        (Source(f"{_PYGOD}/reddit.pt.zip", "7851dbe7e17aea7ca44983696b6d7e3d7a696711"),),
        "Users and the subreddits in which they posted.",
        Provenance(
            "Kumar, Zhang and Leskovec (2019), as distributed by PyGOD.",
            "Users whom Reddit banned.",
            (
                "No two frauds are adjacent.",
                "The file has a self-loop on every node. They are dropped.",
            ),
        ),
    ),
    "books": Entry(
        "books.pt.zip",
        (Source(f"{_PYGOD}/books.pt.zip", "577d1b07dd8c05c1d450cb4d0494bee3846cdaf5"),),
        "Books, joined when they were bought together.",
        Provenance(
            "Sánchez et al. (2013), as distributed by PyGOD.",
            "Outliers as PyGOD distributes them: odd books, not fraudulent accounts.",
            (
                "With 28 positives, every metric is noisy.",
                "One column is constant, and others reach 194,000.",
            ),
        ),
    ),
    "tolokers": Entry(
        "tolokers.npz",
        (Source(f"{_YANDEX}/tolokers.npz", "b8375a91a8f3c9e32c84fed7c151bbaf6ea6f0c7"),),
        "Crowd workers, joined when they worked on the same task.",
        Provenance(
            "Likhobaba, Pavlichenko and Ustalov (2023), CC BY 4.0; Platonov et al. (2023).",
            "Workers who were banned from a project.",
            ("Over a fifth of the workers are banned, so they are not the odd ones out.",),
        ),
        _TOLOKERS_FEATURES,
    ),
    "fdcompcn": Entry(
        "FDCompCN.zip",
        (Source(f"{_SPLIT_GNN}/FDCompCN.zip", "e388979d13dccc07a15cdfc5f9aa46caf7db70a3"),),
        "Companies, joined by investment, supply and sales.",
        Provenance(
            "Wu et al. (CIKM 2023).",
            "Companies marked for financial-statement fraud.",
            ("2,785 of the 5,317 nodes have no neighbour.", _MERGED),
        ),
    ),
    "yelpchi": Entry(
        "YelpChi.mat",
        (Source(f"{_HUGE}/YelpChi.mat", "b91d9b80ffa7179d9f4879fddad95b21280bf5cf"),),
        "Hotel and restaurant reviews, joined when one user wrote both.",
        Provenance(f"{_YELP_CREDIT}; {_ONE_RELATION}", _YELP_LABELS, (_UNTRIED,)),
    ),
    "amazon-full": Entry(
        "Amazon.zip",
        (Source(f"{_CARE_GNN}/Amazon.zip", "9f5cbfdec3269139b1d030783fc25757074be405"),),
        "Reviewers, with all three relations: NAAST-GNN's Amazon and HUGE's AmazonFull.",
        Provenance(
            f"{_AMAZON_CREDIT}.",
            _AMAZON_LABELS,
            (
                "Rows 0-3304 are unlabelled. HUGE's published figure counts them as normal.",
                _AMAZON_LEAK,
                _MERGED,
                _UNTRIED,
            ),
        ),
        _AMAZON_FEATURES,
        unlabeled_rows=3305,
    ),
    "yelpchi-full": Entry(
        "YelpChi.zip",
        (Source(f"{_CARE_GNN}/YelpChi.zip", "cefd1e52f05415a3426ad64bbcd136d81b81d64a"),),
        "Reviews, with all three relations: NAAST-GNN's YelpChi and HUGE's YelpChiFull.",
        Provenance(f"{_YELP_CREDIT}.", _YELP_LABELS, (_MERGED, _UNTRIED)),
    ),
    "weibo": Entry(
        "weibo.pt.zip",
        (Source(f"{_PYGOD}/weibo.pt.zip", "71a1687cd7b9d51f815e9ea99e88ff6f12a6593a"),),
        "Users of a microblog, joined by shared hashtags.",
        Provenance(
            "Zhao et al. (2020), as distributed by PyGOD.",
            "Users marked as suspicious from the timing of their posts.",
            ("868 anomalies are published, but users of the file report 347.", _UNTRIED),
        ),
    ),
    "questions": Entry(
        "questions.npz",
        (Source(f"{_YANDEX}/questions.npz", "4c7cb65057dbc9771af00fdfdee64a41b3875079"),),
        "Users of a question site, joined when one answered the other.",
        Provenance(
            "Platonov et al. (2023).",
            "Whether a user stayed active: a rare class, but not fraud.",
            (_UNTRIED,),
        ),
    ),
    "t-finance": Entry(
        "tfinance",
        (_TANG,),
        "Accounts, joined by transactions.",
        Provenance("Tang et al. (ICML 2022).", "Anomalies as marked by its authors.", (_UNTRIED,)),
    ),
    "t-social": Entry(
        "tsocial",
        (_TANG,),
        "Accounts of a social network, joined by friendship.",
        Provenance("Tang et al. (ICML 2022).", "Anomalies as marked by its authors.", (_UNTRIED,)),
    ),
}
