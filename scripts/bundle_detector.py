"""Rebuild the detector that ships inside the package: ``python -m scripts.bundle_detector``.

It reads the corpora from ../shared/data or $RUMORSHAPE_DATA. docs/model-card.md has their sources.
"""

from benchmarks.accuracy.corpora import OF_CASCADES, OF_STORIES, corpus
from rumorshape.detector.interface import BUNDLED
from rumorshape.detector.learning.across_corpora import train_across

if __name__ == "__main__":
    corpora = {title: corpus(*names) for title, names in OF_CASCADES.items()}
    story_corpora = {title: corpus(*names) for title, names in OF_STORIES.items()}
    detector = train_across(corpora, story_corpora, name="bundled detector")
    detector.save(BUNDLED)
    print(f"{detector}\n\nWrote {BUNDLED.name}: {BUNDLED.stat().st_size / 1e6:.1f} MB")
