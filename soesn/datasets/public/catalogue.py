"""The public datasets by name: where each comes from, and its loader."""

from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, cast

from soesn.datasets import uea
from soesn.datasets.dataset import Dataset
from soesn.datasets.public import (
    casas_adlnormal,
    florence3d,
    kasteren,
    msr_action3d,
    precog,
    ui_prmd,
    utkinect,
    wifi_garage,
)
from soesn.datasets.public.sources import Source
from soesn.datasets.sensor_logs import with_window

_GITHUB = "https://raw.githubusercontent.com/"
_KINECT_MIRROR = (
    f"{_GITHUB}ahmedhamdy2121/CV_Action_Recognition_2015/"
    "7eb289d2b1a52a2d196880e676759300a2b685df/data/"
)
_AEON_MIRROR = (
    f"{_GITHUB}aeon-toolkit/aeon/a101ddc8b35a65441609b45c9bcce5aeafa0c131/aeon/datasets/data/"
)


def _uea_source(problem: str, mirror: str, **facts: Any) -> Source:
    file_names = [f"{problem}_{part}.ts" for part in uea.PARTS]
    return Source(
        title=problem,
        n_folds=1,
        read=partial(uea.read_ts, problem=problem),
        convert=partial(replace, name=facts["name"]),
        home_page="https://www.timeseriesclassification.com",
        wanted=" and ".join(file_names),
        base_url=f"{mirror}{problem}/",
        file_names=lambda: file_names,
        collection="uea",
        reader=f"read_ts(path, {problem!r})",
        **facts,
    )


SOURCES = {
    source.name: source
    for source in (
        Source(
            name="msr_action3d",
            title=msr_action3d.TITLE,
            n_recordings=567,
            n_folds=3,
            read=msr_action3d.read_msr_action3d,
            fingerprint="c9edde10fd2f34133e058be165f21a1a2eebeccdcd463e105dadeefcd7f89ae1",
            home_page="https://sites.google.com/view/wanqingli/data-sets/msr-action3d",
            wanted="the 567 real-world files *_skeleton3D.txt",
            base_url=f"{_KINECT_MIRROR}MSRAction3D/real_world_coordinates/",
            file_names=msr_action3d.file_names,
            download_hash="19c7ca71b6cde19232314f4075f22e1f401df64fd00abf5508bc3093002f2f81",
        ),
        Source(
            name="florence3d",
            title=florence3d.TITLE,
            n_recordings=215,
            n_folds=10,
            read=florence3d.read_florence3d,
            fingerprint="11c18029edf2fc6fa8aa0ec5b3f1d7353ea2bb899cf674280820266521b1b3b1",
            home_page="https://www.micc.unifi.it/resources/datasets/florence-3d-actions-dataset",
            wanted=florence3d.TEXT_FILE,
            base_url=(
                f"{_GITHUB}dluvizon/harskel/e080ab9ac30c36ef17de53f3898043471253e013/input/Data/"
            ),
            file_names=lambda: [florence3d.MATLAB_FILE],
            download_hash="d6307eba316e7b26c6aabf916b2bff286e97b323e2ec9a030883d8f0c36eb2ab",
        ),
        Source(
            name="utkinect",
            title=utkinect.TITLE,
            n_recordings=199,
            n_folds=10,
            read=utkinect.read_utkinect,
            fingerprint="6ea9ba1674a737ee9fcc34f5d35162db2040fe63dcac7f637cc96444cdc05577",
            home_page="http://cvrc.ece.utexas.edu/KinectDatasets/HOJ3D.html",
            wanted="the 20 files joints_*.txt and actionLabel.txt",
            base_url=f"{_KINECT_MIRROR}UTKinect/joints/",
            file_names=utkinect.file_names,
            download_hash="45ed2320305f48bc43ddb75fb52731d639b25f5bc3a5115c659ccc9384137ee1",
        ),
        Source(
            name="ui_prmd",
            title=ui_prmd.TITLE,
            n_recordings=1000,
            n_folds=5,
            read=ui_prmd.read_offsets_and_angles,
            convert=ui_prmd.to_positions,
            fingerprint="575bb4bd651f9dff97e88ce70fced8c645363ff24c248c7da384e31fbdd46ff6",
            home_page="https://webpages.uidaho.edu/ui-prmd/",
            wanted="the Kinect positions and angles of the segmented movements",
            base_url=(
                f"{_GITHUB}niemasd/UI-PRMD-Analysis/2c5bf130697b4dd7c6aafc1e75f5cb4b60f651c3/"
                "data/Segmented%20Movements/Kinect/"
            ),
            file_names=ui_prmd.file_names,
            download_hash="262f49ea0fe57713e985621cb9201f5a81cce0368380ee23500935802552fd15",
        ),
        Source(
            name="precog",
            title=precog.TITLE,
            n_recordings=72,
            n_folds=1,
            read=precog.read_precog,
            fingerprint="a8627c882339827031836010ba79441a352975cbb83d7b6b0e498c1152adfc88",
            home_page="https://github.com/DavidJardim/precog_dataset_16",
            wanted="the 72 files Seq1_1.csv to Seq6_12.csv",
            base_url=(
                f"{_GITHUB}DavidJardim/precog_dataset_16/"
                "1ff2c9de2559664b2845d992ed60024a173e2eae/Dataset/CSV/"
            ),
            file_names=precog.file_names,
            download_hash="90ded504c810ae2217ed6a14b2b443e2d8432bedfd50d479045ec793443f71ca",
        ),
        Source(
            name="casas_adlnormal",
            title=casas_adlnormal.TITLE,
            n_recordings=sum(casas_adlnormal.BLOCKS),
            n_folds=1,
            read=partial(casas_adlnormal.read_casas_adlnormal, window=1),
            convert=partial(with_window, window=casas_adlnormal.WINDOW),
            fingerprint="c7bbe9b31f560946c4a54a71d83e8d173154201cf112dc6c9b5f5c32959a9d2c",
            home_page="https://casas.wsu.edu/datasets/",
            wanted="the 120 files p01.t1 to p51.t5 of adlnormal",
            base_url=(
                f"{_GITHUB}okhobian/lstm-situ/4e80433d826060d723e76bc4314777581f9be521/"
                "datasets/adlnormal/"
            ),
            file_names=casas_adlnormal.file_names,
            download_hash="7e0c5cd3e93fbcd42006013ecc9f3b07463cf0e89993349ef8aa81fbfc0e3ecc",
        ),
        Source(
            name="kasteren",
            title=kasteren.TITLE,
            n_recordings=kasteren.N_SLICES,
            n_folds=1,
            read=partial(kasteren.read_kasteren, window=1),
            convert=partial(with_window, window=kasteren.WINDOW),
            fingerprint="05fc298558489cfd19f7bf847c12ee589eaba6d2f74052963282621baa6792ad",
            home_page="http://www.science.uva.nl/~tlmkaste",
            wanted=" and ".join(kasteren.FILE_NAMES),
            base_url=(
                f"{_GITHUB}tcsvn/pyadlml/58fae5fd739334b1087e018c6bfdefdde21a9781/"
                "datasets/kasteren/"
            ),
            file_names=lambda: kasteren.FILE_NAMES,
            download_hash="520df7276318fdd837417b196debcaab71aaa48d5ce5aa21ba9846ce0bd7a77a",
        ),
        Source(
            name="wifi_garage",
            title=wifi_garage.TITLE,
            n_recordings=2380,
            n_folds=len(wifi_garage.WEEKS),
            read=wifi_garage.read_wifi_garage,
            fingerprint="37681782a8a4d870c9588412c83efb726ede53fb320b649ad4d7e376f0cceada",
            home_page="https://github.com/zhouhongbo/wifi-positioning-methods",
            wanted="the folder db",
            base_url=(
                f"{_GITHUB}zhouhongbo/wifi-positioning-methods/"
                "d6c0127d565a95f5855fe32885727ad7fe2519b6/db/"
            ),
            file_names=wifi_garage.file_names,
            download_hash="c86cde1cf6b7cb4917f8ce3604797bd41df278b979605d68447fb8e9c5e0df2e",
        ),
        _uea_source(
            "BasicMotions",
            _AEON_MIRROR,
            name="basic_motions",
            n_recordings=80,
            fingerprint="fb8363516ce0d3cddbd74cdc7c74fd364a77350cf783c4cb60a796be90c5e753",
            download_hash="c7843b1c9a202a85f2681b27579981f90e96b4152f9841da46f63d65aa192ee0",
        ),
        _uea_source(
            "JapaneseVowels",
            _AEON_MIRROR,
            name="japanese_vowels",
            n_recordings=640,
            fingerprint="6f1fb0ed97be6f332d86c4f8dafe7b22d7ba1a99a3206c729f61ee0618318f62",
            download_hash="57a03ccd5864c1a42596f533d18a0285fcd56c26f40f4e818933a9fb9e6436a6",
        ),
        _uea_source(
            "RacketSports",
            f"{_GITHUB}yedidh/radonomaly/a5bc5615c1afc1c964101b94d3e033d28dde154b/",
            name="racket_sports",
            n_recordings=303,
            fingerprint="cdfa7b8c62a1f9c351e102387da29cc57b749826daee6d4bb760647cd35d309b",
            download_hash="7430f3b280fd53d4611741e04b287d7c73edc968e53c632f81648b669b03cec3",
        ),
        _uea_source(
            "NATOPS",
            f"{_GITHUB}Navidfoumani/Disjoint-CNN/"
            "38180ccc1f050a3fee6961f5b4ea3bc132016ab3/Multivariate_ts/",
            name="natops",
            n_recordings=360,
            fingerprint="13461835d2d23ca7a3f948d21c8b00cbe486ef47340bc0db97dc944be6889a5d",
            download_hash="c6eebbbea9d971f34743e110108a7393c139e0e80f71eac2fead30f0c99a71a8",
        ),
        _uea_source(
            "Handwriting",
            f"{_GITHUB}thuml/Time-Series-Library/1e61f21d1498e97dd903287e6d4815e0a508b72c/dataset/",
            name="handwriting",
            n_recordings=1000,
            fingerprint="accd7cd059d6b547de0eca5a5701fcc33596bc49adefc8ebf8fc0261854fc23a",
            download_hash="c164cd7d0cb84960287778a59d2848d82092d6ba7070e56aa6f89a0456741a0d",
        ),
    )
}
# It keeps the name of the cut recordings, and so shares their folder and their download.
SOURCES["utkinect_uncut"] = replace(
    SOURCES["utkinect"],
    title=utkinect.UNCUT_TITLE,
    n_recordings=20,
    n_folds=1,
    read=utkinect.read_utkinect_uncut,
    reader="read_utkinect_uncut(path)",
    fingerprint="f84c3d525a3b92d0af290e33cf226b439cbb2c567289442a1db68a6ca56bc9ab",
)


def load_public(name: str) -> Dataset:
    """One of `SOURCES`, which is read once in a process."""
    return replace(_read_named(name, _place(name)))  # With a list of its own, to reorder.


def load_msr_action3d() -> Dataset:
    """MSR-Action3D: all 567 recordings of 20 actions by 10 subjects, with 20 joints.

    `splits()` gives the action sets AS1 to AS3, and `splits("all_actions")` all 20 actions at
    once. Odd-numbered subjects are the training set. Lost frames are NaN, as is the whole of
    `a13_s09_e02`.
    """
    return load_public("msr_action3d")


def load_florence3d() -> Dataset:
    """Florence3D: 215 recordings of 9 actions by 10 actors, with 15 joints.

    `splits()` leaves one actor out at a time.
    """
    return load_public("florence3d")


def load_utkinect() -> Dataset:
    """UTKinect-Action3D: 199 recordings of 10 actions by 10 subjects, with 20 joints.

    `splits()` leaves one subject out at a time. The other protocols are `"odd_subjects_train"`
    and `"leave_one_recording_out"`, which the dataset's authors use.
    """
    return load_public("utkinect")


def load_utkinect_uncut() -> Dataset:
    """UTKinect-Action3D as it was recorded: 20 takes of all 10 actions, with `frame_labels`.

    In `splits()` odd-numbered subjects train; `splits("unseen_subjects")` leaves one out at a time.
    """
    return load_public("utkinect_uncut")


def load_precog() -> Dataset:
    """PRECOG: 72 untrimmed recordings of 8 kicks and punches by 12 people, with `frame_labels`.

    In `splits()` odd-numbered subjects train; `splits("unseen_subjects")` has ten folds. All of
    `Seq2_10` and `Seq4_10` is NaN. The actions come in only six orders.
    """
    return load_public("precog")


def load_ui_prmd() -> Dataset:
    """UI-PRMD: 1,000 Kinect recordings of 10 exercises by 10 subjects, with 22 joints.

    `splits()` has five folds of two unseen subjects; `splits("leave_one_subject_out")` has ten.
    """
    return load_public("ui_prmd")


def load_casas_adlnormal(encoding: casas_adlnormal.Encoding = "event") -> Dataset:
    """CASAS adlnormal: 6,425 sensor events of 5 tasks by 24 people, each in a window of 15.

    The first 3,000 are the training set. `splits("validation")` holds out the next 2,000, and
    `splits()` the last 1,425. See `read_casas_adlnormal` for `encoding`, and `with_window` for
    other windows.
    """
    data = load_public("casas_adlnormal")  # Proves the copy, whatever the encoding.
    if encoding == "event":
        return data
    return casas_adlnormal.read_casas_adlnormal(_place(data.name), encoding=encoding)


def load_kasteren(encoding: kasteren.Encoding = "last") -> Dataset:
    """Kasteren: the first 30,000 minutes of 14 sensors in one home, each in a window of 10.

    The first 10,000 are the training set. `splits("validation")` holds out the next 10,000, and
    `splits()` the last. See `read_kasteren` for `encoding`, and `with_window` for other windows.
    """
    data = load_public("kasteren")  # Proves the copy, whatever the encoding.
    if encoding == "last":
        return data
    return kasteren.read_kasteren(_place(data.name), encoding=encoding)


def load_wifi_garage() -> wifi_garage.Fingerprints:
    """Garage WiFi: 23,800 scans of 20 access points, at 86 training and 84 test positions.

    `splits()` has a fold for each of seven weeks' surveys; the first is week 1.
    """
    return cast(wifi_garage.Fingerprints, load_public("wifi_garage"))


def _place(name: str) -> Path:
    return SOURCES[name].locate() or SOURCES[name].download()


@lru_cache(maxsize=len(SOURCES))
def _read_named(name: str, path: Path) -> Dataset:
    return SOURCES[name].read_verified(path)
