# needs: keys
