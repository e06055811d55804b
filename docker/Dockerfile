# From the repository root: docker build -f docker/Dockerfile -t rarecast .
FROM python:3.11-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/*

# The dependencies change far less often than the code, so they get a layer of their own.
WORKDIR /opt/rarecast
COPY pyproject.toml constraints.txt ./
RUN pip install --no-cache-dir --constraint constraints.txt uv \
    && uv pip install --system --no-cache --compile-bytecode \
        --constraint constraints.txt --requirement pyproject.toml

COPY README.md dvc.yaml ./
COPY dags dags
COPY src src
RUN uv pip install --system --no-cache --compile-bytecode --no-deps .

RUN useradd --create-home rarecast && install --directory --owner rarecast /workspace
USER rarecast
WORKDIR /workspace
ENTRYPOINT ["rarecast"]
CMD ["--help"]
