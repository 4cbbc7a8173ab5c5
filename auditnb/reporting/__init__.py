"""Result records to HTML, the terminal, Markdown and JUnit. No statistic is computed here."""
