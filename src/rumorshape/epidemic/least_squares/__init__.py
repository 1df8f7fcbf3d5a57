"""The paper's fits: SI and SEIZ by least squares on the cumulative curve of accounts."""
