"""The embeddings that each user has uploaded for comparison. They are kept only in memory."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from aecore.analysis.spaces import Space
from aecore.data import Dataset
from aecore.data.embedding_file import read_embedding
from aeui.service.metadata import generate_id, make_labels_unique
from aeui.service.workspace import Workspace

EMBEDDING_ID_PREFIX = "upload-"
MAX_EMBEDDING_COUNT = 3  # for each user: as many as fit beside one run
MAX_NAME_LENGTH = 60
MEMORY_PER_FILE_BYTE = 6  # while it is parsed


class UploadedEmbedding(NamedTuple):
    name: str
    dataset_id: str
    space: Space


_embeddings: WeakKeyDictionary[Workspace, dict[str, UploadedEmbedding]] = WeakKeyDictionary()


def get_embeddings(workspace: Workspace) -> dict[str, UploadedEmbedding]:
    """Return the user's embeddings by ID, oldest first."""
    return _embeddings.get(workspace, {})


def import_embedding(workspace: Workspace, data: Dataset, file_name: str, content: bytes) -> str:
    """Return the new embedding's ID. Beyond MAX_EMBEDDING_COUNT, it replaces the oldest."""
    workspace.reserve_memory(MEMORY_PER_FILE_BYTE * len(content))
    codes, description = read_embedding(file_name, content, data)
    embedding_id, embeddings = EMBEDDING_ID_PREFIX + generate_id(), get_embeddings(workspace)
    names = {key: embedding.name for key, embedding in embeddings.items()}
    name = make_labels_unique(names | {embedding_id: file_name[:MAX_NAME_LENGTH]})[embedding_id]
    added = UploadedEmbedding(name, data.schema.fingerprint, Space(codes, data, description))
    items = [*embeddings.items(), (embedding_id, added)]
    _embeddings[workspace] = dict(items[-MAX_EMBEDDING_COUNT:])
    return embedding_id
