"""The 283 audio features of MUStARD (Castro et al. 2019), averaged over time."""

import warnings

import librosa
import numpy as np

SHORTEST = 0.5  # seconds, for the filters to have something to work on


def acoustic_features(sound: np.ndarray, rate: int) -> np.ndarray:
    """13 MFCCs and 128 mel bands, each with its deltas, and the spectral centroid: all of the voice alone."""
    with warnings.catch_warnings(action="ignore"):
        voice = foreground(np.pad(sound, (0, max(0, round(SHORTEST * rate) - len(sound)))), rate)
        cepstrum, bands = (
            librosa.feature.mfcc(y=voice, sr=rate, n_mfcc=13),
            librosa.feature.melspectrogram(y=voice, sr=rate),
        )
        centroid = librosa.feature.spectral_centroid(y=voice, sr=rate)
        rows = [cepstrum, librosa.feature.delta(cepstrum), bands, librosa.feature.delta(bands), centroid]
    return np.vstack(rows).mean(axis=1)


def foreground(sound: np.ndarray, rate: int) -> np.ndarray:
    """What a frame shares with the frames most like it is background (Rafii and Pardo 2012)."""
    magnitude, phase = librosa.magphase(librosa.stft(sound))
    gap = int(librosa.time_to_frames(0.2, sr=rate))
    if not magnitude.any():
        return sound
    background = librosa.decompose.nn_filter(magnitude, aggregate=np.median, metric="cosine", width=gap)
    background = np.minimum(magnitude, background)
    return librosa.istft(
        librosa.util.softmask(magnitude - background, 4 * background, power=2) * magnitude * phase
    )
