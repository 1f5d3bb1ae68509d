mkdir -p corpus/en corpus/ko crawl/2024
echo 'The cat sat on the mat, and the rat sat on the hat. Then the cat of the house ate the rat.' > corpus/en/a.txt
echo '고양이가 앉았다. 쥐가 앉았다. 고양이가 먹었다.' > corpus/ko/a.txt
python -c 'import pyarrow as pa, pyarrow.parquet as pq; pq.write_table(pa.table({"text": ["a b"]}), "crawl/2024/a.parquet")'
