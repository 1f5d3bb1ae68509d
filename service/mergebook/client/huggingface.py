"""Fetches a tokenizer's files from the Hugging Face Hub. A server never does, and nothing fetched is run."""

from pathlib import Path

from mergebook import tokenizer_files
from mergebook.errors import Invalid, NotFound, Unavailable

PREFIX = "hf:"


def download(source: str) -> list[Path]:
    """`source` is hf:org/repo or hf:org/repo@revision. HF_TOKEN, HF_ENDPOINT and the Hub's cache apply as usual."""
    from huggingface_hub import errors, hf_hub_download, model_info  # Slow to import.

    repository, _, revision = source.removeprefix(PREFIX).partition("@")
    try:
        info = model_info(repository, revision=revision or None)
        names = tokenizer_files.pick([file.rfilename for file in info.siblings or ()])
        # By commit, so that all the files are of one revision even if the branch moves meanwhile.
        return [Path(hf_hub_download(repository, name, revision=info.sha)) for name in names]
    except errors.HFValidationError:
        raise Invalid(f"{source[:200]!r} is not of the form hf:org/repo or hf:org/repo@revision.") from None
    except errors.GatedRepoError:
        raise NotFound(f"{repository} is gated. Accept its terms on the Hub, and set HF_TOKEN.") from None
    except errors.RepositoryNotFoundError:
        raise NotFound(f"The Hub has no {repository}. If it is private, set HF_TOKEN.") from None
    except errors.RevisionNotFoundError:
        raise NotFound(f"On the Hub, {repository} has no revision {revision or 'main'}.") from None
    except (OSError, errors.HTTPError) as error:  # type: ignore[attr-defined]
        raise Unavailable(f"Could not fetch {repository} from the Hub: {str(error).strip()}") from None
