"""What the tests share. Watched programs import support.guest, so this file stays empty."""
