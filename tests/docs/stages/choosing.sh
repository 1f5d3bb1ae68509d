mkdir -p corpus held-out/en held-out/ko
echo 'The cat sat on the mat, and the rat sat on the hat. 고양이가 앉았다. 쥐가 앉았다.' > corpus/a.txt
echo 'The rat sat on the cat.' > held-out/en/a.txt
echo '쥐가 먹었다.' > held-out/ko/a.txt
