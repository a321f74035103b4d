# Every listing is posted, whatever its price.
kind: fixed
