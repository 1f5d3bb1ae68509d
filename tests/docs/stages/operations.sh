# needs: keys
# needs: postgres
