FROM python:3.13-slim

# A build sees no GPU, so this takes PyTorch's CPU build.
COPY . /app
RUN PIP_NO_CACHE_DIR=1 python /app/scripts/install.py \
    && useradd --uid 1000 --create-home --home-dir /data lab

# Runs, uploads, downloads and compiled code all go in the volume.
ENV PATH=/app/.venv/bin:$PATH SOFTMAX_LAB_HOME=/data HOME=/data
USER lab
WORKDIR /data
VOLUME /data

# Naming the browser's address keeps Streamlit from asking the internet what it is.
ENV STREAMLIT_SERVER_ADDRESS=0.0.0.0 STREAMLIT_BROWSER_SERVER_ADDRESS=localhost \
    STREAMLIT_SERVER_HEADLESS=true
EXPOSE 8501
CMD ["softmax-lab"]
